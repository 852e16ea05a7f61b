load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:codegen_users"])

kiln_library(
    name = "back_end",
    hdrs = ["back_end.h"],
    deps = [
        "//ffi",
        "//ir/target",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "gpu",
    srcs = [
        "arithmetic.cc",
        "arithmetic.h",
        "compile.cc",
        "expr_printer.cc",
        "expr_printer.h",
        "kernel_printer.cc",
        "kernel_printer.h",
        "source_writer.cc",
        "source_writer.h",
    ],
    hdrs = ["compile.h"],
    deps = [
        ":back_end",
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/math:dot_products",
        "//ir/node",
        "//ir/parallel",
        "//ir/target",
        "//tir/gpu",
        "//tir/gpu:threads",
        "//tir/gpu:tile_instructions",
        "//tir/ir",
    ],
)
