load("//codegen:back_ends.bzl", "ARCHITECTURES")
load("//third_party/bazel:rules.bzl", "kiln_library")

package(default_visibility = ["//:codegen_users"])

kiln_library(
    name = "architecture",
    hdrs = ["architecture.h"],
    deps = ["//ir/target"],
)

[kiln_library(
    name = name,
    srcs = [name + ".cc"],
    deps = [
        ":architecture",
        "//third_party:llvm",
    ],
) for name in ARCHITECTURES]
