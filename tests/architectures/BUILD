load("//third_party/bazel:rules.bzl", "kiln_py_test")

kiln_py_test(
    name = "architectures_test",
    size = "large",
    srcs = glob(["*.py"]),
    data = ["//tools/kiln"],
    env = {
        "HF_HUB_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    },
    environment = "bench",
    tags = ["long_suite"],
)
