load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "decisions",
    srcs = ["decisions.cc"],
    hdrs = ["decisions.h"],
    visibility = ["//:tir_users"],
)

kiln_test(
    name = "decisions_test",
    srcs = ["decisions_test.cc"],
    deps = [":decisions"],
)
