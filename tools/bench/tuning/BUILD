sh_binary(
    name = "tuning",
    srcs = ["run.sh"],
    data = ["//tools/kiln"],
)
