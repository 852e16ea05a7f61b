load("//codegen:back_ends.bzl", "LIBRARY_FORMATS")
load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

package(default_visibility = ["//:codegen_users"])

kiln_library(
    name = "parts",
    srcs = ["parts.cc"],
    hdrs = [
        "library_format.h",
        "parts.h",
    ],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//ir/target",
    ],
)

kiln_library(
    name = "lld",
    srcs = ["lld.cc"],
    hdrs = ["lld.h"],
    visibility = ["//visibility:private"],
    deps = [
        "//ir/node",
        "//third_party:lld",
        "//third_party:llvm",
    ],
)

[kiln_library(
    name = name,
    srcs = [name + ".cc"],
    deps = [
        ":lld",
        ":parts",
        "//codegen/llvm",
        "//ffi",
        "//ir/node",
        "//third_party:llvm",
    ],
) for name in LIBRARY_FORMATS]

kiln_library(
    name = "link",
    srcs = ["link.cc"],
    hdrs = ["link.h"],
    deps = LIBRARY_FORMATS + [
        ":parts",
        "//codegen/llvm",
        "//ffi",
        "//ir/node",
        "//ir/target",
        "//third_party:llvm",
    ],
)

kiln_test(
    name = "link_test",
    srcs = ["link_test.cc"],
    deps = [
        ":link",
        "//codegen/llvm",
        "//ffi",
        "//ffi/testing",
        "//ir/expr",
    ],
)
