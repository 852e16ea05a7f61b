load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "math",
    srcs = ["functions.cc"],
    hdrs = ["functions.h"],
    visibility = ["//:ir_users"],
    deps = ["//ir/expr"],
)

kiln_library(
    name = "conversions",
    srcs = ["conversions.cc"],
    hdrs = ["conversions.h"],
    visibility = ["//:ir_users"],
    deps = [
        "//ffi",
        "//ir/expr",
    ],
)

kiln_library(
    name = "dot_products",
    srcs = ["dot_products.cc"],
    hdrs = ["dot_products.h"],
    visibility = ["//:ir_users"],
    deps = ["//ir/expr"],
)
