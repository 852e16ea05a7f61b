load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "target",
    srcs = [
        "gpus.cc",
        "target.cc",
    ],
    hdrs = [
        "gpus.h",
        "target.h",
    ],
    visibility = ["//:ir_users"],
    deps = [
        "//ir/node",
        "//third_party:json",
    ],
)

kiln_test(
    name = "target_test",
    srcs = ["target_test.cc"],
    deps = [":target"],
)
