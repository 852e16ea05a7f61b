load("//third_party/bazel:rules.bzl", "kiln_py_test")

[kiln_py_test(
    name = subject + "_test",
    size = "large",
    srcs = [
        "printed.py",
        subject + "_test.py",
    ],
    data = ["//tools/kiln"],
    env = {"ORT_DISABLE_TELEMETRY": "1"},
    environment = "bench",
    tags = ["long_suite"],
) for subject in [
    "models",
    "operators",
]]
