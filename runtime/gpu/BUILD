load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "gpu",
    srcs = [
        "driver.cc",
        "gpu_accelerator.cc",
        "gpu_session.cc",
        "gpu_session.h",
        "work.cc",
        "work.h",
    ],
    hdrs = [
        "device.h",
        "driver.h",
        "gpu_accelerator.h",
    ],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//runtime/core:accelerator",
    ],
)
