load("//codegen/gpu:back_end.bzl", "gpu_back_end")
load("//third_party/bazel:rules.bzl", "kiln_library")

gpu_back_end(
    name = "cuda",
    srcs = [
        "nvrtc.cc",
        "nvrtc.h",
    ],
    prelude = "prelude.cu",
    deps = [
        ":nvrtc_api",
        "//codegen/outside",
        "//ir/node",
    ],
)

kiln_library(
    name = "nvrtc_api",
    hdrs = ["nvrtc_api.h"],
    pch = None,
    visibility = ["//tests/gpu:__pkg__"],
)
