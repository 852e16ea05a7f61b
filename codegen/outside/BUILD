load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "outside",
    srcs = [
        "library.cc",
        "program.cc",
    ],
    hdrs = [
        "library.h",
        "program.h",
    ],
    visibility = ["//:codegen_users"],
    deps = ["//ir/node"],
)
