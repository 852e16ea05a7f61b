load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//codegen:__subpackages__"])

kiln_library(
    name = "language",
    hdrs = ["language.h"],
)

# Prints expressions in any dialect of C.
kiln_library(
    name = "source",
    srcs = glob(["*.cc"]),
    hdrs = [
        "arithmetic.h",
        "expr_printer.h",
        "source_writer.h",
    ],
    deps = [
        ":language",
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/math:dot_products",
        "//tir/gpu:threads",
    ],
)
