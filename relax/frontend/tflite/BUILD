load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "tflite",
    srcs = [
        "import.cc",
        "translate.cc",
        "translate.h",
    ],
    hdrs = ["import.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ffi",
        "//relax/frontend:file_summary",
        "//relax/frontend:import_options",
        "//relax/frontend:input_shapes",
        "//relax/frontend/onnx:declare_inputs",
        "//relax/frontend/tflite/convert",
        "//relax/frontend/tflite/model",
        "//relax/ir",
    ],
)
