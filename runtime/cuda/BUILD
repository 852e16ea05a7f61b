load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:runtime_users"])

exports_files(
    ["api.h"],
    visibility = ["//tests/gpu:__pkg__"],
)

kiln_library(
    name = "api",
    hdrs = ["api.h"],
    pch = None,
)

kiln_library(
    name = "cuda",
    srcs = [
        "collectives.cc",
        "collectives.h",
        "context.cc",
        "context.h",
        "cuda.cc",
        "libraries.cc",
        "libraries.h",
        "stream.cc",
        "stream.h",
    ],
    pch = None,
    deps = [
        ":api",
        "//ffi",
        "//runtime/core:accelerator",
        "//runtime/gpu",
    ],
)
