filegroup(
    name = "boards",
    srcs = glob(["board.*"]) + ["serve.c"],
    visibility = ["//tests:__subpackages__"],
)
