load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_py_test", "kiln_test")

kiln_library(
    name = "description",
    srcs = ["description.cc"],
    hdrs = ["description.h"],
    pch = None,
    visibility = [":__subpackages__"],
)

kiln_test(
    name = "description_test",
    srcs = ["description_test.cc"],
    pch = None,
    deps = [":description"],
)

kiln_py_test(
    name = "onednn_test",
    srcs = ["onednn_test.py"],
    data = [
        "//examples/onednn/compiler:compile",
        "//examples/onednn/runtime:run",
    ],
)
