load("//third_party/bazel:rules.bzl", "kiln_py_test")
load("//tools/python:testing.bzl", "package_test")

sh_library(
    name = "farm",
    data = [
        "conftest.py",
        "farm.py",
        "protocol.py",
        "scripts.py",
        "//rpc/wire:rpc.proto",
        "//tests/shipping:models.py",
        "//tools/kiln:testing.py",
        "//tools/kiln_rpc:kiln-rpc",
    ],
    visibility = ["//tests:__subpackages__"],
)

[kiln_py_test(
    name = name,
    srcs = [name + ".py"],
    data = [":farm"] + data,
) for name, data in {
    "run_test": ["//tests/shipping:machines"],
    "server_test": ["//tools/kiln"],
    "wire_test": ["//rpc/wire:recode"],
}.items()]

[package_test(
    name = name,
    srcs = [name + ".py"],
    data = [":farm"],
) for name in [
    "python_test",
    "secret_test",
    "tracker_test",
]]

kiln_py_test(
    name = "chaos_test",
    timeout = "long",
    srcs = ["chaos_test.py"],
    args = ["--capture=no"],  # The log shows what became of the sessions.
    data = [
        ":farm",
        "//tools/kiln",
    ],
)
