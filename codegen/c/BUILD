load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "c",
    srcs = glob(["*.cc"]) + ["dialect.h"],
    hdrs = [
        "kernel.h",
        "model_source.h",
        "program.h",
    ],
    visibility = ["//:codegen_users"],
    deps = [
        "//codegen/source",
        "//codegen/source:language",
        "//ir/expr",
        "//ir/node",
        "//tir/ir",
    ],
)
