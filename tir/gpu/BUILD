load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:tir_users"])

kiln_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    deps = [
        "//ir/expr",
        "//ir/target",
        "//tir/ir",
    ],
)

kiln_library(
    name = "tile_instructions",
    srcs = ["tile_instructions.cc"],
    hdrs = ["tile_instructions.h"],
    deps = [
        "//arith",
        "//ir/expr",
        "//ir/node",
        "//ir/target",
        "//tir/ir",
        "//tir/schedule",
    ],
)

kiln_library(
    name = "gpu",
    srcs = [
        "bind_threads.cc",
        "check_launches.cc",
        "check_sharing.cc",
        "check_sharing.h",
        "lower.cc",
        "place_barriers.cc",
        "sink_allocations.cc",
        "sink_allocations.h",
        "stage_vectors.cc",
    ],
    hdrs = [
        "check_launches.h",
        "lower.h",
        "passes.h",
    ],
    deps = [
        ":threads",
        ":tile_instructions",
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//ir/target",
        "//tir/analysis:dependence",
        "//tir/ir",
        "//tir/math",
        "//tir/transform:passes",
    ],
)
