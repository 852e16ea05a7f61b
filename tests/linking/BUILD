load("//codegen:back_ends.bzl", "ARCHITECTURES", "GPUS", "LIBRARY_FORMATS")
load("//third_party/bazel:rules.bzl", "kiln_py_test")
load(":whole_library.bzl", "whole_library")

BACK_ENDS = (
    {"architecture_" + name: "//codegen/llvm/architectures:" + name for name in ARCHITECTURES} |
    {"format_" + name: "//codegen/link:" + name for name in LIBRARY_FORMATS} |
    {"codegen_" + name: "//codegen/" + name for name in GPUS} |
    {"runtime_" + name: "//runtime/" + name for name in ["cpu"] + GPUS if name != "rocm"}
)

[whole_library(
    name = name + ".so",
    libraries = [library],
) for name, library in BACK_ENDS.items()]

whole_library(
    name = "all.so",
    libraries = BACK_ENDS.values(),
)

kiln_py_test(
    name = "linking_test",
    srcs = ["linking_test.py"],
    data = ["all.so"] + [name + ".so" for name in BACK_ENDS],
    env = {"BACK_ENDS": " ".join(BACK_ENDS)},
)
