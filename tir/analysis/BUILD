load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "verify",
    srcs = ["verify.cc"],
    hdrs = ["verify.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//ir/expr",
        "//ir/node",
        "//tir/ir",
    ],
)

kiln_library(
    name = "bounds",
    srcs = ["bounds.cc"],
    hdrs = ["bounds.h"],
    visibility = ["//:tir_users"],
    deps = [
        "//arith",
        "//ir/expr",
        "//ir/node",
        "//tir/ir",
    ],
)

kiln_library(
    name = "dependence",
    srcs = [
        "ownership.cc",
        "touches.cc",
    ],
    hdrs = [
        "ownership.h",
        "touches.h",
    ],
    visibility = ["//:tir_users"],
    deps = [
        "//arith",
        "//arith:invert",
        "//ir/expr",
        "//tir/ir",
    ],
)

kiln_test(
    name = "verify_test",
    srcs = ["verify_test.cc"],
    deps = [
        ":verify",
        "//ir/expr",
        "//tir/ir",
    ],
)
