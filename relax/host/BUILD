load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "host",
    srcs = [
        "containers.cc",
        "containers.h",
        "describe_entry.cc",
        "emit_container_ops.cc",
        "emit_control_flow.cc",
        "emit_host.cc",
        "estimate_arena.cc",
        "estimate_arena.h",
        "function_emitter.cc",
        "function_emitter.h",
        "host_code.cc",
        "host_code.h",
        "packing.cc",
        "packing.h",
        "scratch.cc",
        "scratch.h",
        "size_checks.cc",
        "size_checks.h",
        "tensor_memory.cc",
        "tensor_memory.h",
    ],
    hdrs = [
        "describe_entry.h",
        "emit_host.h",
    ],
    visibility = ["//:relax_users"],
    deps = [
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//relax/analysis:lifetimes",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_test(
    name = "host_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":host",
        "//ffi",
        "//ir/expr",
        "//relax/op",
        "//relax/transform:legalize",
        "//relax/transform:plan_memory",
        "//relax/transform:testing",
        "//tir/ir",
    ],
)
