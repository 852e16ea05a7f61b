exports_files(
    ["kiln.mjs"],
    visibility = ["//:runtime_users"],
)
