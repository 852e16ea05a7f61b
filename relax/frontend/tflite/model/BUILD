load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "model",
    srcs = [
        "builtins.cc",
        "builtins.h",
        "model.cc",
        "record.cc",
    ],
    hdrs = [
        "model.h",
        "record.h",
    ],
    visibility = ["//relax/frontend/tflite:__subpackages__"],
    deps = [
        "//ir/expr",
        "//ir/node",
        "//relax/frontend:foreign_files",
        "//third_party:flatbuffers",
    ],
)
