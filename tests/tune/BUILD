load("//third_party/bazel:rules.bzl", "kiln_py_test")

kiln_py_test(
    name = "tune_test",
    timeout = "long",
    srcs = [
        "conftest.py",
        "tune_test.py",
    ],
    data = [
        "//tests/gpu:gpus",
        "//tests/rpc:farm",
        "//tools/kiln",
    ],
)
