load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "convert",
    srcs = glob(["*.cc"]) + [
        "fixed_point.h",
        "quantized.h",
    ],
    hdrs = [
        "converter.h",
        "operation.h",
    ],
    visibility = ["//relax/frontend/tflite:__pkg__"],
    deps = [
        "//ir/expr",
        "//ir/node",
        "//relax/frontend/onnx/emit",
        "//relax/frontend/tflite/model",
        "//relax/ir",
        "//relax/op",
    ],
)
