load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "quantize",
    srcs = [
        "layers.cc",
        "layers.h",
        "quantize.cc",
        "samples.cc",
        "samples.h",
    ],
    hdrs = ["quantize.h"],
    visibility = ["//:tools_users"],
    deps = [
        "//ffi",
        "//ir/module",
        "//ir/node",
        "//ir/script",
        "//relax/frontend:import_options",
        "//relax/ir",
        "//relax/op",
        "//relax/optimize",
        "//tools/driver",
        "//tools/driver:compiling_evaluator",
        "//tools/driver:import",
        "//tools/driver:pipeline",
        "//tools/files",
        "//tools/run",
        "//tools/run:tensor",
        "//tools/run:tensor_files",
    ],
)
