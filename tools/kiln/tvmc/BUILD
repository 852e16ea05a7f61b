load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_py_test")

kiln_library(
    name = "tvmc",
    srcs = [
        "arguments.cc",
        "arguments.h",
        "compile.cc",
        "run.cc",
        "subcommands.h",
        "tvmc.cc",
    ],
    hdrs = ["tvmc.h"],
    visibility = ["//tools/kiln:__pkg__"],
    deps = [
        "//ir/node",
        "//ir/target",
        "//tools/driver",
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
