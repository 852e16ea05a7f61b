load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "testing",
    testonly = True,
    srcs = [
        "any_decisions.cc",
        "kernels.cc",
    ],
    hdrs = [
        "any_decisions.h",
        "kernels.h",
    ],
    visibility = ["//tir/rules:__subpackages__"],
    deps = [
        "//ir/expr",
        "//third_party:gtest",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/rules:decisions",
        "//tir/te",
    ],
)
