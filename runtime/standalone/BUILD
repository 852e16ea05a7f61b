load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "cxx_support",
    srcs = ["cxx_support.cc"],
    pch = None,
    visibility = ["//visibility:public"],
)
