load("//third_party/bazel:configurations.bzl", "for_cpu")
load("//third_party/bazel:rules.bzl", "kiln_library")

# tvm-ffi is published for these.
SHIM_CPUS = [
    "aarch64",
    "x86_64",
]

[for_cpu(
    name = cpu,
    srcs = ["//runtime/shim"],
    cpu = cpu,
) for cpu in SHIM_CPUS]

kiln_library(
    name = "embedded",
    srcs = ["embedded.cc"],
    hdrs = ["embedded.h"],
    additional_compiler_inputs = SHIM_CPUS + ["//runtime/js:kiln.mjs"],
    copts = [
        "-Wno-c23-extensions",
        "--embed-dir=.",
        "-DKILN_LOADER='<$(location //runtime/js:kiln.mjs)>'",
    ] + ["-DKILN_SHIM_%s='<$(location %s)>'" % (
        cpu.upper(),
        cpu,
    ) for cpu in SHIM_CPUS],
    pch = None,
    visibility = ["//:tools_users"],
)
