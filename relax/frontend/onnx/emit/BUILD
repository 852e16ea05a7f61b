load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "emit",
    srcs = [
        "broadcaster.cc",
        "emitter.cc",
        "execute_symbolically.cc",
        "size_reader.cc",
        "tensor.cc",
    ],
    hdrs = [
        "broadcaster.h",
        "emitter.h",
        "execute_symbolically.h",
        "size_reader.h",
        "tensor.h",
    ],
    visibility = ["//relax/frontend:__subpackages__"],
    deps = [
        "//arith",
        "//ir/expr",
        "//ir/math:conversions",
        "//ir/node",
        "//relax/analysis:folding_budget",
        "//relax/ir",
        "//relax/op",
        "//tir/ir",
    ],
)
