load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "vulkan",
    srcs = [
        "connection.cc",
        "connection.h",
        "vulkan.cc",
    ],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//runtime/core:accelerator",
        "//runtime/gpu",
        "//third_party:vulkan",
    ],
)
