load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "scalar",
    srcs = ["scalar.cc"],
    hdrs = ["scalar.h"],
    deps = ["//ir/expr"],
)

kiln_library(
    name = "interpret",
    srcs = [
        "expr_translator.cc",
        "expr_translator.h",
        "interpret.cc",
        "machine.cc",
        "machine.h",
    ],
    hdrs = ["interpret.h"],
    visibility = ["//:tir_users"],
    deps = [
        ":scalar",
        "//ffi",
        "//ir/expr",
        "//ir/math:dot_products",
        "//ir/node",
        "//tir/ir",
    ],
)

kiln_library(
    name = "compare",
    srcs = ["compare.cc"],
    hdrs = ["compare.h"],
    visibility = ["//:tir_users"],
    deps = [
        ":interpret",
        ":scalar",
        "//ir/expr",
        "//ir/node",
        "//tir/ir",
    ],
)

kiln_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    visibility = ["//:tir_users"],
    deps = [
        ":compare",
        "//third_party:gtest",
        "//tir/ir",
        "//tir/script",
    ],
)

kiln_test(
    name = "interpret_test",
    srcs = ["interpret_test.cc"],
    deps = [
        ":interpret",
        ":testing",
        "//ir/expr",
        "//tir/ir",
    ],
)
