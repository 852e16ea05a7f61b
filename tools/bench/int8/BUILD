sh_binary(
    name = "int8",
    srcs = ["run.sh"],
    data = ["//tools/kiln"],
)
