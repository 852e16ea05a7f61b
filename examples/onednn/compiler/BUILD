load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library")

kiln_library(
    name = "back_end",
    srcs = ["back_end.cc"],
    hdrs = ["back_end.h"],
    deps = [
        "//examples/onednn:description",
        "//relax/ir",
        "//relax/op",
        "//relax/pattern",
        "//relax/transform:offload",
    ],
)

kiln_binary(
    name = "compile",
    srcs = ["compile.cc"],
    visibility = ["//examples/onednn:__pkg__"],
    deps = [
        ":back_end",
        "//ir/module",
        "//ir/pass",
        "//relax/transform:offload",
        "//tools/driver",
        "//tools/driver:pipeline",
    ],
)
