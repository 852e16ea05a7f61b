load("//third_party/bazel:rules.bzl", "kiln_py_test", "kiln_test")

COMPILERS = [
    "//third_party:clang",
    "//third_party:glslang",
    "//third_party:nvrtc",
]

# What `gpus.py` needs.
filegroup(
    name = "gpus",
    srcs = COMPILERS + [
        "gpus.py",
        "//tests/onnx:harness.py",
        "//third_party:lavapipe",
        "//third_party:pocl",
    ],
    visibility = ["//tests:__subpackages__"],
)

[kiln_py_test(
    name = name,
    timeout = "long",
    srcs = [
        name + ".py",
        "conftest.py",
    ],
    data = [
        ":gpus",
        "//docs:schedules.md",
        "//tools/kiln",
    ],
) for name in [
    "cuda_test",
    "errors_test",
    "kernels_test",
    "schedules_test",
]]

[kiln_py_test(
    name = name,
    timeout = timeout,
    srcs = ["conformance_test.py"],
    data = [
        ":gpus",
        "//tests/onnx:cases.py",
        "//tests/onnx:known_refusals.txt",
        "//tests/onnx:run_case.py",
        "//tools/kiln",
    ],
    env = {"KILN_TEST_STRIDE": stride},
    shard_count = shards,
    tags = tags,
) for name, stride, shards, timeout, tags in [
    ("conformance_sample_test", "61", None, "long", []),
    (
        "conformance_test",
        "1",
        10,
        "eternal",
        ["long_suite"],
    ),
]]

kiln_py_test(
    name = "zoo_test",
    size = "enormous",
    srcs = ["zoo_test.py"],
    data = [
        ":gpus",
        "//tools/bench/models:zoo",
        "//tools/kiln",
    ],
    env = {"HF_HUB_OFFLINE": "1"},
    environment = "bench",
    tags = ["long_suite"],
)

kiln_test(
    name = "runtime_test",
    srcs = ["runtime_test.cc"],
    data = COMPILERS,
    env = {
        "KILN_CLANG": "../toolchain/bin/clang",
        "KILN_NVRTC": "../cuda/lib/libnvrtc.so.12",
    },
    deps = [
        "//ffi",
        "//ir/pass",
        "//relax/transform:kernels",
        "//runtime",
        "//tir/ir",
        "//tools/driver",
        "//tools/driver:pipeline",
        "//tools/emulator",
        "//tools/run",
    ],
)

kiln_test(
    name = "headers_test",
    srcs = ["headers_test.cc"],
    pch = None,
    deps = [
        "//codegen/cuda:nvrtc_api",
        "//runtime/cuda:api",
        "//third_party:cuda_headers",
    ],
)

kiln_py_test(
    name = "hip_test",
    srcs = ["hip_test.py"],
    data = [
        "//runtime/cuda:api.h",
        "//third_party:hip",
    ],
)
