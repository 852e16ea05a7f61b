load("//third_party/bazel:rules.bzl", "kiln_test")

[kiln_test(
    name = name,
    timeout = timeout,
    srcs = ["random_schedules_test.cc"],
    env = {"KILN_SEEDS": seeds},
    tags = tags,
    deps = [
        "//codegen/llvm",
        "//ffi/testing",
        "//ir/expr",
        "//ir/node",
        "//tir/analysis:verify",
        "//tir/interpret",
        "//tir/interpret:compare",
        "//tir/ir",
        "//tir/random",
        "//tir/rules/cpu",
        "//tir/script",
        "//tir/transform",
    ],
) for name, seeds, timeout, tags in [
    ("random_schedules_sample_test", "300", "moderate", []),
    (
        "random_schedules_test",
        "20000",
        "eternal",
        ["long_suite"],
    ),
]]

kiln_test(
    name = "manual_test",
    srcs = ["manual_test.cc"],
    deps = [
        "//codegen/llvm",
        "//tir/interpret",
        "//tir/interpret:compare",
        "//tir/script",
        "//tir/trace",
        "//tir/transform",
        "//tools/bench/schedule:examples",
    ],
)

kiln_test(
    name = "irregular_nests_test",
    srcs = ["irregular_nests_test.cc"],
    deps = [
        "//tir/interpret:testing",
        "//tir/script",
        "//tir/trace",
        "//tir/trace:testing",
    ],
)
