load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "opencl",
    srcs = ["opencl.cc"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//runtime/gpu",
        "//third_party:opencl",
    ],
)
