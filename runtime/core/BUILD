load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//runtime:__subpackages__"])

kiln_library(
    name = "accelerator",
    hdrs = ["accelerator.h"],
    pch = None,
    deps = ["//ffi"],
)

kiln_library(
    name = "model",
    srcs = [
        "model.cc",
        "state_tensor.cc",
    ],
    hdrs = [
        "model.h",
        "state_tensor.h",
    ],
    pch = None,
    deps = [
        ":accelerator",
        ":session",
        "//ffi",
        "//runtime/cpu",
        "//runtime/os",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "session",
    srcs = [
        "argument_memory.cc",
        "counted_blocks.cc",
        "held_value.cc",
        "outputs.cc",
        "session.cc",
        "signature.cc",
        "values.cc",
    ],
    hdrs = [
        "argument_memory.h",
        "counted_blocks.h",
        "held_value.h",
        "outputs.h",
        "session.h",
        "signature.h",
        "values.h",
    ],
    pch = None,
    deps = [
        ":accelerator",
        "//ffi",
        "//runtime/cpu",
        "//third_party:dlpack",
    ],
)
