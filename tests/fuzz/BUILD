load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library", "kiln_test")

kiln_library(
    name = "check_script",
    testonly = True,
    srcs = ["check_script.cc"],
    hdrs = ["check_script.h"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/script",
        "//ir/script:syntax",
        "//relax/script",
        "//tir/script:dialect",
    ],
)

kiln_binary(
    name = "script_fuzzer",
    testonly = True,
    srcs = ["script_fuzzer.cc"],
    deps = [
        ":check_script",
        "//ir/script:syntax",
        "//third_party:libfuzzer",
    ],
)

kiln_test(
    name = "replay_test",
    srcs = ["replay_test.cc"],
    data = glob(["testdata/**"]),
    deps = [":check_script"],
)

kiln_library(
    name = "check_readers",
    testonly = True,
    srcs = ["check_readers.cc"],
    hdrs = ["check_readers.h"],
    deps = [
        "//ffi",
        "//ir/node",
        "//relax/frontend/onnx",
        "//relax/interpret",
        "//relax/script",
        "//relax/transform:legalize",
        "//tir/script:dialect",
        "//tools/files",
        "//tools/run:tensor_files",
        "//tools/run:value_proto",
    ],
)

[kiln_binary(
    name = name,
    testonly = True,
    srcs = ["reader_fuzzer.cc"] + mutator,
    local_defines = ["KILN_CHECK=" + check],
    deps = [
        ":check_readers",
        "//third_party:libfuzzer",
    ] + ([
        "//third_party:onnx",
        "//third_party:protobuf",
    ] if mutator else []),
) for name, check, mutator in [
    (
        "onnx_fuzzer",
        "CheckOnnx",
        ["mutate_onnx.cc"],
    ),
    ("tensors_fuzzer", "CheckTensors", []),
    ("artifact_fuzzer", "CheckArtifact", []),
]]

kiln_test(
    name = "readers_test",
    srcs = ["readers_test.cc"],
    deps = [
        ":check_readers",
        "//ffi",
        "//third_party:onnx",
        "//third_party:protobuf",
        "//tools/run:tensor_files",
    ],
)

kiln_binary(
    name = "frame_fuzzer",
    testonly = True,
    srcs = ["frame_fuzzer.cc"],
    pch = None,
    deps = [
        "//ffi",
        "//rpc/values",
        "//rpc/wire",
        "//third_party:libfuzzer",
    ],
)

kiln_binary(
    name = "tflite_fuzzer",
    testonly = True,
    srcs = ["tflite_fuzzer.cc"],
    deps = [
        "//relax/analysis:verify",
        "//relax/frontend/tflite",
        "//relax/interpret",
        "//relax/transform:legalize",
        "//third_party:libfuzzer",
        "//tools/files",
    ],
)
