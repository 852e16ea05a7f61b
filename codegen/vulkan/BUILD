load("//codegen/gpu:back_end.bzl", "gpu_back_end")

gpu_back_end(
    name = "vulkan",
    prelude = "prelude.glsl",
    deps = [
        "//codegen/outside",
        "//ir/node",
    ],
)
