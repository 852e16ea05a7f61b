load("//runtime/standalone:standalone.bzl", "standalone_binary")
load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_testonly = True)

# Linked against libc alone with no symbol left undefined, which proves that the shim needs nothing else.
standalone_binary(
    name = "libsample_entries.so",
    srcs = [
        "sample_entries.c",
        "//runtime/shim",
    ],
    linkopts = ["-Wl,-Bsymbolic"],
    linkshared = True,
    deps = ["//ffi"],
)

kiln_library(
    name = "testing",
    srcs = ["sample_artifact.cc"],
    hdrs = ["sample_artifact.h"],
    data = [":libsample_entries.so"],
    features = ["fast_compile"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//third_party:dlpack",
    ],
)
