load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_py_test")

kiln_library(
    name = "tvmc",
    srcs = [
        "arguments.cc",
        "arguments.h",
        "compile.cc",
        "run.cc",
        "shared_options.cc",
        "shared_options.h",
        "subcommands.h",
        "tune.cc",
        "tvmc.cc",
    ],
    hdrs = ["tvmc.h"],
    visibility = ["//tools/kiln:__pkg__"],
    deps = [
        "//ir/node",
        "//ir/target",
        "//rpc/client:destination",
        "//tools/driver",
        "//tools/driver:tuning",
        "//tools/kiln:commands",
        "//tools/run",
    ],
)

kiln_py_test(
    name = "tvmc_test",
    srcs = [
        "tvmc_test.py",
        "//tools/kiln:testing.py",
    ],
    data = ["//tools/kiln"],
)
