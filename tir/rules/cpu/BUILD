load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "cpu",
    srcs = [
        "band_kernel.cc",
        "band_kernel.h",
        "band_plan.cc",
        "band_plan.h",
        "bands.cc",
        "bands.h",
        "contraction.cc",
        "elementwise.cc",
        "gemm_plan.cc",
        "gemm_plan.h",
        "inlining.cc",
        "patterns.h",
        "periods.cc",
        "register_tile.cc",
        "register_tile.h",
        "rows.cc",
        "rules.cc",
        "stage.cc",
        "stage.h",
        "window.cc",
    ],
    hdrs = ["rules.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//arith",
        "//ir/expr",
        "//ir/node",
        "//ir/target",
        "//tir/analysis:dependence",
        "//tir/ir",
        "//tir/rules:decisions",
        "//tir/schedule",
    ],
)

kiln_test(
    name = "cpu_test",
    srcs = ["rules_test.cc"],
    deps = [
        ":cpu",
        "//ir/expr",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/rules/testing",
        "//tir/script",
        "//tir/te",
        "//tir/transform",
    ],
)
