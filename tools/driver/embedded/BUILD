load("//third_party/bazel:configurations.bzl", "for_cpu")
load("//third_party/bazel:rules.bzl", "kiln_library")

# tvm-ffi is published for these.
SHIM_CPUS = [
    "aarch64",
    "x86_64",
]

SHIMS = {shim + "_" + cpu: (shim, cpu) for shim in [
    "shim",
    "gpu_shim",
] for cpu in SHIM_CPUS}

[for_cpu(
    name = name,
    srcs = ["//runtime/shim:" + shim],
    cpu = cpu,
) for name, (shim, cpu) in SHIMS.items()]

kiln_library(
    name = "embedded",
    srcs = ["embedded.cc"],
    hdrs = ["embedded.h"],
    additional_compiler_inputs = SHIMS.keys() + [
        "//runtime/js:kiln.mjs",
        "//rpc/micro:kiln_server.c",
        "//rpc/micro:kiln_server.h",
    ],
    copts = [
        "-Wno-c23-extensions",
        "--embed-dir=.",
        "-DKILN_SERVER_HEADER='<$(location //rpc/micro:kiln_server.h)>'",
        "-DKILN_SERVER_SOURCE='<$(location //rpc/micro:kiln_server.c)>'",
        "-DKILN_LOADER='<$(location //runtime/js:kiln.mjs)>'",
    ] + ["-DKILN_%s='<$(location %s)>'" % (
        name.upper(),
        name,
    ) for name in SHIMS],
    pch = None,
    visibility = ["//:tools_users"],
)
