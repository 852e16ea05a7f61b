sh_binary(
    name = "pytorch",
    srcs = ["run.sh"],
    data = ["//tools/python:cp311"],
)

filegroup(
    name = "suite",
    srcs = [
        "suite.py",
        "//tools/bench/models:zoo",
    ],
    visibility = ["//tests/torch:__pkg__"],
)
