load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "testing",
    testonly = True,
    srcs = ["kernels.cc"],
    hdrs = ["kernels.h"],
    visibility = ["//tir/rules:__subpackages__"],
    deps = [
        "//ir/expr",
        "//tir/ir",
        "//tir/te",
    ],
)
