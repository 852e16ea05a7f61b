load("//runtime/standalone:standalone.bzl", "standalone_object")
load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "sources",
    srcs = [
        "shim.cc",
        "tvm_ffi.h",
        "tvm_values.cc",
        "tvm_values.h",
    ],
    pch = None,
    deps = [
        "//ffi",
        "//runtime/core:model",
        "//runtime/core:session",
        "//runtime/cpu",
        "//third_party:dlpack",
    ],
)

GPUS_OF_SHIMS = {
    "shim": "none",
    "gpu_shim": "all",
}

[kiln_library(
    name = name + "_library",
    pch = None,
    deps = [
        ":sources",
        "//runtime/back_ends:" + gpus,
    ],
) for name, gpus in GPUS_OF_SHIMS.items()]

[standalone_object(
    name = name,
    library = name + "_library",
    symbols = "__tvm_ffi_main",
    visibility = ["//:runtime_users"],
) for name in GPUS_OF_SHIMS]

kiln_test(
    name = "shim_test",
    srcs = [
        "shim_test.cc",
        "tvm_ffi.h",
    ],
    # The test plays the host.
    linkopts = ["-Wl,--export-dynamic-symbol=TVMFFI*"],
    pch = None,
    deps = [
        "//ffi",
        "//runtime/testing",
        "//third_party:dlpack",
    ],
)
