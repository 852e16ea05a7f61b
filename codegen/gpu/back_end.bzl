"""A back end for GPUs."""

load("//third_party/bazel:rules.bzl", "kiln_library")

def gpu_back_end(name, prelude, srcs = [], deps = []):
    """The library that defines one function of back_end.h, in NAME.cc, which embeds the file `prelude` as KILN_PRELUDE."""
    kiln_library(
        name = name,
        srcs = [name + ".cc"] + srcs,
        additional_compiler_inputs = [prelude],
        copts = ["-Wno-c23-extensions", "--embed-dir=.", "-DKILN_PRELUDE='<$(location %s)>'" % prelude],
        visibility = ["//:codegen_users"],
        deps = deps + ["//codegen/gpu:back_end"],
    )
