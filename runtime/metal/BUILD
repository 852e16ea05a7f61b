load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "metal",
    srcs = [
        "metal.cc",
        "objective_c.h",
    ],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//runtime/gpu",
    ],
)
