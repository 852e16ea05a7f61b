load("//codegen/gpu:back_end.bzl", "gpu_back_end")

gpu_back_end(
    name = "rocm",
    prelude = "prelude.hip",
    deps = [
        "//codegen/outside",
        "//ir/node",
    ],
)
