load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "values",
    srcs = ["values.cc"],
    hdrs = ["values.h"],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [
        "//ffi",
        "//rpc/wire",
        "//runtime/cpu",
        "//third_party:dlpack",
    ],
)
