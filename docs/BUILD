# Pages whose examples are tests.
exports_files(glob(["*.md"]))

filegroup(
    name = "pages",
    srcs = glob([
        "*.md",
        "*.svg",
    ]),
    visibility = ["//:tools_users"],
)

filegroup(
    name = "tutorials",
    srcs = glob(["tutorials/*.py"]),
    visibility = ["//:tools_users"],
)
