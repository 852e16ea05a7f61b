load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "onnx",
    srcs = [
        "branch.cc",
        "branch.h",
        "call_custom_op.cc",
        "call_custom_op.h",
        "census.cc",
        "census.h",
        "choose_outputs.cc",
        "choose_outputs.h",
        "import.cc",
        "translate.cc",
        "translate.h",
    ],
    hdrs = ["import.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":declare_inputs",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:custom_op",
        "//relax/frontend:file_summary",
        "//relax/frontend:import_options",
        "//relax/frontend:input_shapes",
        "//relax/frontend/onnx/convert",
        "//relax/frontend/onnx/emit",
        "//relax/frontend/onnx/model",
        "//relax/ir",
        "//relax/transform:inline",
    ],
)

kiln_library(
    name = "declare_inputs",
    srcs = ["declare_inputs.cc"],
    hdrs = ["declare_inputs.h"],
    visibility = ["//relax/frontend/tflite:__pkg__"],
    deps = [
        "//ir/node",
        "//relax/frontend:input_shapes",
        "//relax/frontend/onnx/model",
        "//relax/ir",
    ],
)

kiln_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":onnx",
        "//ir/expr",
        "//relax/analysis:verify",
        "//relax/interpret",
        "//relax/ir",
        "//third_party:onnx",
        "//third_party:protobuf",
    ],
)

kiln_test(
    name = "onnx_test",
    srcs = [
        "control_flow_test.cc",
        "import_test.cc",
        "shape_arithmetic_test.cc",
    ],
    deps = [
        ":onnx",
        ":testing",
    ],
)
