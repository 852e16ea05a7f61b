load("//third_party/bazel:rules.bzl", "kiln_py_test")
load("//tools/python:testing.bzl", "package_test")

[package_test(
    name = name,
    srcs = [
        name + ".py",
        "models.py",
    ],
) for name in [
    "back_end_test",
    "builder_test",
    "compile_test",
    "model_test",
    "onnx_test",
    "schedule_test",
    "script_test",
]]

package_test(
    name = "torch_tensors_test",
    srcs = ["torch_tensors_test.py"],
    environment = "bench",
)

package_test(
    name = "tutorials_test",
    timeout = "long",
    srcs = ["tutorials_test.py"],
    data = [
        "//docs:python.md",
        "//docs:tutorials",
    ],
    environment = "bench",
)

kiln_py_test(
    name = "wheel_test",
    timeout = "long",
    srcs = [
        "installing.py",
        "models.py",
        "wheel_test.py",
    ],
    data = [
        "//third_party:readelf",
        "//tools/python:wheel_abi3",
        "//tools/python:wheel_cp311",
        "@wheel_env//:environment",
    ],
    environment = "bench",
)

# It builds the checkout's last commit, so it needs the real tree and the real caches.
kiln_py_test(
    name = "source_install_test",
    timeout = "eternal",
    srcs = [
        "installing.py",
        "source_install_test.py",
    ],
    data = ["//:bazelw"],
    env_inherit = [
        "HOME",
        "KILN_CACHE",
        "PATH",
    ],
    tags = [
        "external",
        "local",
        "long_suite",
    ],
)
