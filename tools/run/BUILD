load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "tensor",
    srcs = [
        "narrow_types.cc",
        "tensor.cc",
        "value.cc",
    ],
    hdrs = [
        "narrow_types.h",
        "tensor.h",
        "value.h",
    ],
    visibility = ["//:tools_users"],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//runtime/cpu",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "value_proto",
    srcs = ["value_proto.cc"],
    hdrs = ["value_proto.h"],
    visibility = ["//:tools_users"],
    deps = [
        ":tensor",
        "//ffi",
        "//ir/node",
        "//relax/frontend/onnx/model",
        "//third_party:onnx",
    ],
)

kiln_library(
    name = "tensor_files",
    srcs = [
        "npy.cc",
        "npz.cc",
        "numpy_values.cc",
        "tensor_files.cc",
    ],
    hdrs = [
        "npy.h",
        "npz.h",
        "numpy_values.h",
        "tensor_files.h",
    ],
    visibility = ["//:tools_users"],
    deps = [
        ":tensor",
        ":value_proto",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:foreign_files",
        "//runtime/os",
        "//third_party:libzip",
        "//tools/files",
        "//tools/numpy:npy_header",
    ],
)

kiln_library(
    name = "run",
    srcs = [
        "artifact_info.cc",
        "convert.cc",
        "device.cc",
        "fill.cc",
        "gather_inputs.cc",
        "input_sizes.cc",
        "input_sizes.h",
        "run.cc",
        "runner.cc",
        "runtime_values.cc",
        "top.cc",
        "trace_file.cc",
        "trace_file.h",
    ],
    hdrs = [
        "artifact_info.h",
        "convert.h",
        "device.h",
        "fill.h",
        "gather_inputs.h",
        "run.h",
        "runner.h",
        "runtime_values.h",
        "top.h",
    ],
    visibility = ["//:tools_users"],
    deps = [
        ":tensor",
        ":tensor_files",
        "//ffi",
        "//ffi:model_library",
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:foreign_files",
        "//relax/frontend:input_shapes",
        "//rpc/client",
        "//runtime/harness",
        "//runtime/harness:local",
        "//runtime/os",
        "//third_party:dlpack",
        "//third_party:json",
        "//tools/emulator",
        "//tools/files",
        "//tools/formula",
    ],
)

kiln_library(
    name = "datum",
    srcs = ["datum.cc"],
    hdrs = ["datum.h"],
    visibility = ["//:tools_users"],
    deps = [
        ":tensor",
        "//ir/node",
        "//relax/interpret",
    ],
)

kiln_test(
    name = "run_test",
    srcs = [
        "npy_test.cc",
        "run_test.cc",
    ],
    deps = [
        ":run",
        ":tensor",
        ":tensor_files",
        "//ir/expr",
        "//runtime/testing",
    ],
)
