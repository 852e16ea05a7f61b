load("//codegen/gpu:back_end.bzl", "gpu_back_end")

gpu_back_end(
    name = "metal",
    prelude = "prelude.metal",
)
