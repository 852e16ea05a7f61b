exports_files(
    [
        "kiln_server.c",
        "kiln_server.h",
    ],
    visibility = ["//:tools_users"],
)
