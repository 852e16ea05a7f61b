load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "arith",
    srcs = [
        "analyzer.cc",
        "atom.cc",
        "condition.cc",
        "condition.h",
        "cover.cc",
        "cover.h",
        "division.cc",
        "division.h",
        "interval.cc",
        "knowledge.cc",
        "knowledge.h",
        "polynomial.cc",
        "polynomial.h",
        "prove.cc",
        "prove.h",
        "simplify.cc",
        "simplify.h",
    ],
    hdrs = [
        "analyzer.h",
        "interval.h",
    ],
    visibility = ["//:arith_users"],
    deps = ["//ir/expr"],
)

kiln_library(
    name = "invert",
    srcs = ["invert.cc"],
    hdrs = ["invert.h"],
    visibility = ["//:arith_users"],
    deps = [
        ":arith",
        "//ir/expr",
    ],
)

kiln_test(
    name = "arith_test",
    srcs = [
        "analyzer_test.cc",
        "invert_test.cc",
        "property_test.cc",
    ],
    deps = [
        ":arith",
        ":invert",
        "//ir/expr",
    ],
)
