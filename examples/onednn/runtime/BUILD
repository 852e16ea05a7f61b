load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library")

kiln_library(
    name = "host",
    srcs = [
        "host.cc",
        "layer.cc",
        "primitives.cc",
    ],
    hdrs = [
        "host.h",
        "layer.h",
        "primitives.h",
    ],
    pch = None,
    deps = [
        "//examples/onednn:description",
        "//runtime:kiln_runtime",
        "//third_party:dlpack",
        "//third_party:onednn",
    ],
)

kiln_binary(
    name = "run",
    srcs = ["run.cc"],
    pch = None,
    visibility = ["//examples/onednn:__pkg__"],
    deps = [
        ":host",
        "//runtime:kiln_runtime",
    ],
)
