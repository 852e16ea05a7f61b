load("//third_party/bazel:rules.bzl", "kiln_py_test")

SHARED = [
    "harness.py",
    "networks.py",
    "writer.py",
]

filegroup(
    name = "shared",
    srcs = SHARED,
    visibility = ["//tests:__subpackages__"],
)

[kiln_py_test(
    name = name,
    srcs = [name + ".py"] + SHARED,
    data = ["//tools/kiln"],
    environment = "litert",
) for name in [
    "files_test",
    "operators_test",
]]

kiln_py_test(
    name = "converted_test",
    timeout = "long",
    srcs = [
        "converted_test.py",
        "keras_models.py",
    ],
    data = ["//tests/bare_metal:firmware"],
    environment = "tensorflow",
    tags = ["long_suite"],
)
