load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "search",
    srcs = [
        "cost_model.cc",
        "search.cc",
    ],
    hdrs = [
        "cost_model.h",
        "search.h",
    ],
    visibility = ["//:tools_users"],
    deps = [
        "//codegen/outside",
        "//ir/node",
        "//third_party:xgboost_headers",
        "//tir/rules:decisions",
    ],
)

PARTS = [
    "bench",
    "build",
    "duel",
    "feed",
    "finals",
    "kernel_tuner",
    "subject",
    "task",
    "tune",
]

kiln_library(
    name = "tune",
    srcs = [part + ".cc" for part in PARTS],
    hdrs = [part + ".h" for part in PARTS] + ["workshop.h"],
    visibility = ["//:tools_users"],
    deps = [
        ":search",
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/parallel",
        "//ir/target",
        "//relax/ir",
        "//rpc/client",
        "//rpc/client:destination",
        "//rpc/client:machine_target",
        "//rpc/server",
        "//rpc/transport",
        "//runtime/cpu",
        "//runtime/harness:local",
        "//tir/ir",
        "//tir/script:dialect",
        "//tools/compare",
        "//tools/driver",
        "//tools/driver:pipeline",
        "//tools/driver:tuning",
        "//tools/run",
        "//tools/run:datum",
        "//tools/run:tensor",
    ],
)

kiln_test(
    name = "search_test",
    srcs = ["search_test.cc"],
    data = ["//third_party:xgboost"],
    env = {"KILN_XGBOOST": "../xgboost/lib/libxgboost.so.3"},
    deps = [":search"],
)

kiln_test(
    name = "tune_test",
    srcs = [
        "finals_test.cc",
        "tune_test.cc",
    ],
    deps = [
        ":tune",
        "//ir/expr",
        "//ir/node",
    ],
)
