# Each library defines OpenAccelerator. A program links one of them, and with it just those GPUs.

load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:runtime_users"])

PACKAGES = {
    "cuda": "//runtime/cuda",
    "metal": "//runtime/metal",
    "opencl": "//runtime/opencl",
    "rocm": "//runtime/cuda",
    "vulkan": "//runtime/vulkan",
}

# Set by --config=cuda and the like.
[config_setting(
    name = "wants_" + gpu,
    define_values = {"kiln_" + gpu: "1"},
    visibility = ["//visibility:public"],
) for gpu in PACKAGES]

[kiln_library(
    name = name,
    srcs = ["back_ends.cc"],
    local_defines = ["KILN_" + gpu.upper() for gpu in gpus],
    pch = None,
    deps = ["//runtime/core:accelerator"] + (["//runtime/gpu"] if gpus else []) + depset([PACKAGES[gpu] for gpu in gpus]).to_list(),
) for name, gpus in {
    "none": [],
    "all": PACKAGES.keys(),
}.items()]

[kiln_library(
    name = gpu + "_if_wanted",
    defines = select({
        ":wants_" + gpu: ["KILN_" + gpu.upper()],
        "//conditions:default": [],
    }),
    pch = None,
    visibility = ["//visibility:private"],
    deps = select({
        ":wants_" + gpu: [package],
        "//conditions:default": [],
    }),
) for gpu, package in PACKAGES.items()]

kiln_library(
    name = "configured",
    srcs = ["back_ends.cc"],
    pch = None,
    deps = [
        "//runtime/core:accelerator",
        "//runtime/gpu",
    ] + [gpu + "_if_wanted" for gpu in PACKAGES],
)
