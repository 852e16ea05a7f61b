load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "formula",
    srcs = ["formula.cc"],
    hdrs = ["formula.h"],
    visibility = ["//:tools_users"],
    deps = ["//ir/expr"],
)

kiln_test(
    name = "formula_test",
    srcs = ["formula_test.cc"],
    deps = [
        ":formula",
        "//ir/expr",
    ],
)
