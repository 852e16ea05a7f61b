load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "harness",
    srcs = ["harness.cc"],
    hdrs = ["harness.h"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = ["//ffi"],
)

kiln_library(
    name = "local",
    srcs = ["local_harness.cc"],
    hdrs = ["local_harness.h"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        ":harness",
        "//runtime",
        "//runtime/cpu",
    ],
)

kiln_test(
    name = "local_harness_test",
    srcs = ["local_harness_test.cc"],
    pch = None,
    deps = [
        ":local",
        "//runtime/testing",
    ],
)
