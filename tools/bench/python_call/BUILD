sh_binary(
    name = "python_call",
    srcs = ["run.sh"],
    data = ["//tools/python:cp311"],
)
