load("//third_party/bazel:rules.bzl", "kiln_py_test")
load("//tools/python:testing.bzl", "package_test")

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

kiln_py_test(
    name = "profile_test",
    timeout = "long",
    srcs = [
        "conftest.py",
        "profile_test.py",
    ],
    data = [
        "//tests/gpu:gpus",
        "//tests/rpc:farm",
        "//tools/kiln",
    ],
)

package_test(
    name = "python_test",
    srcs = ["python_test.py"],
    data = ["//tests/rpc:farm"],
)

package_test(
    name = "ray_test",
    timeout = "long",
    srcs = ["ray_test.py"],
    environment = "tuning",
    tags = ["long_suite"],
)
