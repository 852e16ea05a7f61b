load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//relax/frontend/llm:__subpackages__"])

kiln_library(
    name = "files",
    srcs = [
        "checkpoint.cc",
        "config.cc",
    ],
    hdrs = [
        "checkpoint.h",
        "config.h",
    ],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:foreign_files",
        "//third_party:json",
    ],
)

kiln_library(
    name = "matrices",
    srcs = [
        "matrix.cc",
        "quantize.cc",
    ],
    hdrs = [
        "matrix.h",
        "quantize.h",
    ],
    features = ["fast_code"],
    pch = None,  # clang-tidy refuses a header that was precompiled at another level of optimisation.
    deps = [
        "//ir/expr",
        "//ir/node",
        "//ir/parallel",
        "//relax/op",
        "//third_party:absl",
    ],
)

kiln_library(
    name = "network",
    srcs = [
        "network.cc",
        "rotation.cc",
        "settings.cc",
        "step.cc",
        "weights.cc",
    ],
    hdrs = [
        "graph.h",
        "network.h",
        "rotation.h",
        "settings.h",
        "step.h",
        "weights.h",
    ],
    deps = [
        ":files",
        ":matrices",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:import_options",
        "//relax/ir",
        "//relax/op",
        "//relax/transform:kernels",
    ],
)

kiln_library(
    name = "llm",
    srcs = ["import.cc"],
    hdrs = ["import.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ffi",
        "//ir/module",
        "//ir/node",
        "//relax/frontend:import_options",
        "//relax/frontend/llm/architectures",
    ],
)
