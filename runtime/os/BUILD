load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "os",
    srcs = ["mapped_file.cc"] + select({
        "@platforms//os:macos": ["macos.cc"],
        "//conditions:default": ["linux.cc"],
    }),
    hdrs = [
        "mapped_file.h",
        "os.h",
    ],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = ["//ffi"],
)
