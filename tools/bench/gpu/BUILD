load("//third_party/bazel:rules.bzl", "kiln_py_test")

TOOLS = [
    "//third_party:nvrtc",
    "//tools/release",
]

sh_binary(
    name = "gpu",
    srcs = ["run.sh"],
    data = TOOLS,
)

kiln_py_test(
    name = "kit_test",
    size = "enormous",
    srcs = glob(["**/*.py"]),
    args = ["--capture=no"],
    data = TOOLS + [
        "kit/README.md",
        "//third_party:clang",
    ],
    environment = "bench",
    tags = ["long_suite"],
)
