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
