load("//third_party/bazel:rules.bzl", "kiln_py_test")

filegroup(
    name = "firmware",
    srcs = [
        "checks.py",
        "firmware.py",
        "//examples/boards",
        "//tests/tflite:shared",
        "//third_party:clang",
        "//tools/kiln",
        "@gcc//:programs",
        "@qemu_boards//:programs",
    ],
    visibility = ["//tests:__subpackages__"],
)

[kiln_py_test(
    name = name,
    srcs = [name + ".py"],
    data = [":firmware"],
    environment = "litert",
) for name in [
    "boards_test",
    "source_test",
]]

[kiln_py_test(
    name = name,
    timeout = "eternal" if tags else "long",
    srcs = [
        "operators_test.py",
        "//tests/onnx:cases.py",
    ],
    data = [
        ":firmware",
        "//tests/onnx:known_refusals.txt",
    ],
    env = {"STRIDE": stride},
    tags = tags,
) for name, stride, tags in [
    ("operators_test", "29", []),
    (
        "all_operators_test",
        "1",
        ["long_suite"],
    ),
]]
