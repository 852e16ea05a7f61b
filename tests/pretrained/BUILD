load("//third_party/bazel:rules.bzl", "kiln_py_test")

[kiln_py_test(
    name = model + "_test",
    size = "large",
    srcs = [
        "artifact.py",
        "conftest.py",
        model + "_test.py",
    ],
    args = ["--capture=no"],  # The log shows the errors that were measured.
    data = [
        "//tests/gpu:gpus",
        "//tools/kiln",
    ],
    env = {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    },
    environment = "bench",
    tags = [
        "long_suite",
        "requires-network",
    ],
) for model in [
    "minilm",
    "resnet",
]]
