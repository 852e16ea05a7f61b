load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:codegen_users"])

kiln_library(
    name = "back_end",
    hdrs = ["back_end.h"],
    deps = [
        "//codegen/source:language",
        "//ffi",
        "//ir/target",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "gpu",
    srcs = [
        "compile.cc",
        "kernel_printer.cc",
        "kernel_printer.h",
    ],
    hdrs = ["compile.h"],
    deps = [
        ":back_end",
        "//arith",
        "//codegen/source",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//ir/parallel",
        "//ir/target",
        "//tir/gpu",
        "//tir/gpu:threads",
        "//tir/gpu:tile_instructions",
        "//tir/ir",
    ],
)
