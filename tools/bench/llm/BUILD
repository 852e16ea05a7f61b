sh_binary(
    name = "llm",
    srcs = ["run.sh"],
    data = ["//tools/python:cp311"],
)

exports_files(
    ["models.py"],
    visibility = ["//tests/llm:__pkg__"],
)
