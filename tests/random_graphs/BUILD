load("//third_party/bazel:rules.bzl", "kiln_py_test")

[kiln_py_test(
    name = name,
    timeout = timeout,
    srcs = glob(["*.py"]),
    data = [
        "//tests/onnx:harness.py",
        "//tools/kiln",
    ],
    env = {"KILN_SEEDS": seeds},
    tags = tags,
) for name, seeds, timeout, tags in [
    ("random_graphs_test", "100", "moderate", []),
    (
        "many_random_graphs_test",
        "5000",
        "eternal",
        ["long_suite"],
    ),
]]
