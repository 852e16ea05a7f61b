"""The package's `kiln` command: the compiler's own, and the subcommands that need Python."""

import os
import signal
import subprocess
import sys

from kiln import _bench, _compiler


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["bench"]:
        sys.exit(_bench.main(arguments[1:]))
    if arguments in (["-h"], ["--help"]):
        usage = subprocess.check_output([_compiler.PROGRAM, "--help"], text=True).rstrip()
        print(f"{usage}\n  {'bench':28}{_bench.SUMMARY}")
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(_compiler.PROGRAM, ["kiln", *arguments])
