load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "outside",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    visibility = ["//:codegen_users"],
    deps = ["//ir/node"],
)
