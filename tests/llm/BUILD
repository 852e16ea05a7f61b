load("//third_party/bazel:rules.bzl", "kiln_test")
load("//tools/python:testing.bzl", "package_test")

[package_test(
    name = name,
    timeout = "long",
    srcs = [
        name + ".py",
        "folders.py",
    ],
    data = data,
    environment = "bench",
    tags = ["block-network"],  # MPI's launcher listens on every address that there is.
) for name, data in {
    "architectures_test": [],
    "drivers_test": ["//tests/gpu:gpus"],
    "errors_test": [],
    "generate_test": [],
    "manual_test": [
        "//docs:language-models.md",
        "//tools/release",
    ],
    "shards_test": ["@mpi//:programs"],
}.items()]

package_test(
    name = "pretrained_test",
    size = "enormous",
    srcs = [
        "folders.py",
        "pretrained_test.py",
    ],
    args = ["--capture=no"],  # The log shows what was measured.
    data = [
        "//tools/bench/llm:models.py",
        "@mpi//:programs",
    ],
    environment = "bench",
    tags = [
        "long_suite",
        "requires-network",
    ],
)

kiln_test(
    name = "emulated_test",
    timeout = "long",
    srcs = ["emulated_test.cc"],
    data = [
        "//third_party:clang",
        "//third_party:nvrtc",
    ],
    env = {
        "KILN_CLANG": "../toolchain/bin/clang",
        "KILN_NVRTC": "../cuda/lib/libnvrtc.so.12",
    },
    deps = [
        "//runtime",
        "//runtime/llm",
        "//tools/driver",
        "//tools/emulator",
        "//tools/run",
    ],
)
