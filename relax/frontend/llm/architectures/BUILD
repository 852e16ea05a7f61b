load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "architectures",
    srcs = glob(["*.cc"]),
    hdrs = ["architectures.h"],
    visibility = ["//relax/frontend/llm:__pkg__"],
    deps = [
        "//ir/node",
        "//relax/frontend/llm:network",
    ],
)
