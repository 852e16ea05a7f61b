load("//third_party/bazel:rules.bzl", "kiln_py_test")

exports_files(["digits.onnx"])

filegroup(
    name = "model",
    srcs = [
        "digits.onnx",
        "seven.npy",
    ],
    visibility = ["//:tools_users"],
)

kiln_py_test(
    name = "digits_test",
    srcs = ["digits_test.py"],
    data = [
        ":model",
        "//:README.md",
        "//tools/kiln",
    ],
)
