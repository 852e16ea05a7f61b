load("//codegen:back_ends.bzl", "ARCHITECTURES")
load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "llvm",
    srcs = [
        "compile.cc",
        "jit.cc",
        "model_table.cc",
        "resolve_target.cc",
    ],
    hdrs = [
        "compile.h",
        "jit.h",
        "model_table.h",
        "resolve_target.h",
    ],
    visibility = ["//:codegen_users"],
    deps = [
        ":emit",
        ":machine",
        "//codegen/llvm/architectures:architecture",
        "//ffi",
        "//ir/expr",
        "//ir/node",
        "//ir/parallel",
        "//ir/target",
        "//third_party:llvm",
        "//tir/ir",
    ],
)

# Lowered TIR to LLVM IR.
kiln_library(
    name = "emit",
    srcs = [
        "arithmetic.cc",
        "arithmetic.h",
        "dot_products.cc",
        "dot_products.h",
        "emit_function.cc",
        "expr_emitter.cc",
        "expr_emitter.h",
        "function_builder.cc",
        "host_calls.cc",
        "host_calls.h",
        "memory_access.cc",
        "memory_access.h",
        "soft_float.cc",
        "soft_float.h",
    ],
    hdrs = [
        "emit_function.h",
        "function_builder.h",
    ],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/math:dot_products",
        "//ir/target",
        "//third_party:llvm",
        "//tir/ir",
    ],
)

# LLVM IR to machine code.
kiln_library(
    name = "machine",
    srcs = ["machine.cc"],
    hdrs = ["machine.h"],
    deps = [
        "//codegen/llvm/architectures:architecture",
        "//ir/target",
        "//third_party:llvm",
    ] + ["//codegen/llvm/architectures:" + name for name in ARCHITECTURES],
)

kiln_test(
    name = "llvm_test",
    srcs = [
        "arithmetic_test.cc",
        "compile_test.cc",
        "emit_function_test.cc",
        "memory_access_test.cc",
        "resolve_target_test.cc",
        "testing.cc",
        "testing.h",
    ],
    deps = [
        ":llvm",
        "//ffi",
        "//ffi/testing",
        "//ir/expr",
        "//ir/target",
        "//tir/interpret",
        "//tir/interpret:testing",
        "//tir/ir",
    ],
)
