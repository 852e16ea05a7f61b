load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

# A part of the runtime's public header.
exports_files(
    ["value.h"],
    visibility = ["//runtime:__pkg__"],
)

kiln_library(
    name = "ffi",
    srcs = [
        "artifact.cc",
        "bundle.cc",
        "checksum.cc",
        "device_program.cc",
        "dtype.cc",
        "error.cc",
        "language_model.cc",
        "metadata.cc",
        "narrow_types.cc",
        "records.h",
        "tagged.h",
        "value_type.cc",
        "weights_pack.cc",
    ],
    hdrs = [
        "abi.h",
        "artifact.h",
        "bundle.h",
        "checksum.h",
        "device_program.h",
        "dtype.h",
        "error.h",
        "language_model.h",
        "metadata.h",
        "value.h",
        "value_type.h",
        "weights_pack.h",
    ],
    pch = None,
    visibility = ["//:ffi_users"],
    deps = ["//third_party:dlpack"],
)

kiln_test(
    name = "ffi_test",
    srcs = [
        "artifact_test.cc",
        "bundle_test.cc",
        "device_program_test.cc",
        "dtype_test.cc",
        "error_test.cc",
        "metadata_test.cc",
        "weights_pack_test.cc",
    ],
    pch = None,
    deps = [":ffi"],
)

kiln_library(
    name = "model_library",
    srcs = ["model_library.cc"],
    hdrs = ["model_library.h"],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [":ffi"],
)
