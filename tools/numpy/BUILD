load("//third_party/bazel:rules.bzl", "kiln_library")

# Without abseil, since kiln-run uses it too.
kiln_library(
    name = "npy_header",
    srcs = ["npy_header.cc"],
    hdrs = ["npy_header.h"],
    pch = None,
    visibility = ["//:tools_users"],
    deps = [
        "//ffi",
        "//third_party:dlpack",
    ],
)
