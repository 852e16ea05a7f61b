load("//codegen/gpu:back_end.bzl", "gpu_back_end")

gpu_back_end(
    name = "opencl",
    prelude = "prelude.cl",
)
