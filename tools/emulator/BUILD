load("//third_party/bazel:rules.bzl", "kiln_library")

SHIMS = [
    "cuda",
    "hip",
    "machine",
    "metal",
]

kiln_library(
    name = "emulator",
    srcs = [
        "cuda_driver.cc",
        "cuda_libraries.cc",
        "drivers.h",
        "emulator.cc",
        "grid.cc",
        "grid.h",
        "memory.cc",
        "metal_driver.cc",
        "modules.cc",
        "modules.h",
        "nccl.cc",
        "translate.cc",
        "translate.h",
    ],
    hdrs = [
        "emulator.h",
        "memory.h",
    ],
    additional_compiler_inputs = ["device/%s.inc" % name for name in SHIMS],
    copts = [
        "-Wno-c23-extensions",
        "--embed-dir=.",
    ] + ["-DKILN_%s_INC='<$(location device/%s.inc)>'" % (
        name.upper(),
        name,
    ) for name in SHIMS],
    visibility = ["//:tools_users"],
    deps = [
        "//codegen/outside",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//ir/parallel",
        "//runtime/cuda:api",
        "//runtime/os",
        "//third_party:dlpack",
    ],
)
