load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "gpu",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "rules.h",
            "*_test.cc",
        ],
    ),
    hdrs = ["rules.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/target",
        "//tir/gpu",
        "//tir/gpu:threads",
        "//tir/gpu:tile_instructions",
        "//tir/ir",
        "//tir/rules:decisions",
        "//tir/schedule",
        "//tir/transform:passes",
    ],
)

kiln_test(
    name = "gpu_test",
    srcs = ["rules_test.cc"],
    deps = [
        ":gpu",
        "//ir/expr",
        "//ir/target",
        "//tir/gpu",
        "//tir/gpu:threads",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/rules/testing",
        "//tir/script",
        "//tir/te",
    ],
)
