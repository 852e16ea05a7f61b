from kiln._command import main

main()
