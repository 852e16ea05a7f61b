load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "verify",
    srcs = ["verify.cc"],
    hdrs = ["verify.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "cost",
    srcs = ["cost.cc"],
    hdrs = ["cost.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//arith",
        "//ir/expr",
        "//tir/ir",
    ],
)

kiln_library(
    name = "folding_budget",
    srcs = ["folding_budget.cc"],
    hdrs = ["folding_budget.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "lifetimes",
    srcs = ["lifetimes.cc"],
    hdrs = ["lifetimes.h"],
    visibility = ["//:relax_users"],
    deps = ["//relax/ir"],
)

kiln_library(
    name = "queries",
    srcs = ["queries.cc"],
    hdrs = ["queries.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//relax/ir",
        "//relax/op",
    ],
)

kiln_library(
    name = "remap",
    srcs = ["remap.cc"],
    hdrs = ["remap.h"],
    deps = [
        "//arith",
        "//ir/expr",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "fusion_groups",
    srcs = [
        "chains.cc",
        "chains.h",
        "fusion_groups.cc",
    ],
    hdrs = ["fusion_groups.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":remap",
        "//relax/ir",
        "//relax/op",
    ],
)

kiln_test(
    name = "analysis_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":cost",
        ":verify",
        "//ir/expr",
        "//relax/ir",
        "//relax/op",
    ],
)
