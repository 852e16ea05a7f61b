load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "passes",
    srcs = [
        "align_storage.cc",
        "compact_buffers.cc",
        "flatten_buffers.cc",
        "hoist_guards.cc",
        "hoist_indices.cc",
        "indexing.cc",
        "interleave.cc",
        "lower_blocks.cc",
        "remove_unused.cc",
        "settle_on_cpu.cc",
        "simplify.cc",
        "specialize_tails.cc",
        "tail.cc",
        "tail.h",
        "trim_loops.cc",
        "unroll.cc",
        "vectorize.cc",
        "widen.cc",
        "widen.h",
    ],
    hdrs = [
        "indexing.h",
        "passes.h",
    ],
    visibility = [
        "//tir/gpu:__pkg__",
        "//tir/rules/gpu:__pkg__",
    ],
    deps = [
        "//arith",
        "//ir/expr",
        "//tir/ir",
    ],
)

kiln_library(
    name = "transform",
    srcs = ["lower.cc"],
    hdrs = ["lower.h"],
    visibility = ["//:tir_users"],
    deps = [
        ":passes",
        "//ir/node",
        "//tir/ir",
        "//tir/math",
    ],
)

kiln_library(
    name = "add_blocks",
    srcs = ["add_blocks.cc"],
    hdrs = ["add_blocks.h"],
    visibility = ["//:tir_users"],
    deps = ["//tir/ir"],
)

kiln_library(
    name = "specialize",
    srcs = ["specialize.cc"],
    hdrs = ["specialize.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//arith",
        "//ir/expr",
        "//ir/node",
        "//tir/ir",
    ],
)

kiln_test(
    name = "transform_test",
    srcs = [
        "interleave_test.cc",
        "lower_test.cc",
        "specialize_tails_test.cc",
        "specialize_test.cc",
        "testing.h",
        "vectorize_test.cc",
    ],
    deps = [
        ":passes",
        ":specialize",
        ":transform",
        "//ir/expr",
        "//tir/analysis:verify",
        "//tir/interpret",
        "//tir/interpret:compare",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/script",
    ],
)
