load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "script",
    srcs = ["print.cc"],
    hdrs = ["print.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//ir/expr",
        "//tir/ir",
    ],
)

kiln_library(
    name = "dialect",
    srcs = [
        "annotations.cc",
        "annotations.h",
        "compare.cc",
        "dialect.cc",
        "parse_blocks.cc",
        "parse_buffers.cc",
        "parse_calls.cc",
        "parse_function.cc",
        "parse_loops.cc",
        "parse_statements.cc",
        "parser.h",
    ],
    hdrs = [
        "compare.h",
        "dialect.h",
    ],
    visibility = ["//:tir_users"],
    deps = [
        ":script",
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/script",
        "//ir/script:syntax",
        "//tir/analysis:bounds",
        "//tir/analysis:verify",
        "//tir/ir",
    ],
)

kiln_test(
    name = "print_test",
    srcs = ["print_test.cc"],
    deps = [
        ":script",
        "//ir/expr",
        "//tir/ir",
    ],
)

kiln_test(
    name = "parse_test",
    srcs = [
        "parse_test.cc",
        "round_trip_test.cc",
    ],
    deps = [
        ":dialect",
        ":script",
        "//ir/expr",
        "//ir/node",
        "//ir/script",
        "//tir/interpret",
        "//tir/random",
        "//tir/transform",
    ],
)
