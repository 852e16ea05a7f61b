load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "destination",
    hdrs = ["destination.h"],
    pch = None,
    visibility = ["//:rpc_users"],
)

kiln_library(
    name = "machine_target",
    srcs = ["machine_target.cc"],
    hdrs = ["machine_target.h"],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = ["//rpc/wire"],
)

kiln_library(
    name = "client",
    srcs = [
        "board_harness.cc",
        "remote_harness.cc",
        "session.cc",
        "tunnel.cc",
    ],
    hdrs = [
        "board_harness.h",
        "remote_harness.h",
        "session.h",
        "tunnel.h",
    ],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [
        ":destination",
        "//ffi",
        "//ffi:model_library",
        "//rpc/transport",
        "//rpc/values",
        "//rpc/wire",
        "//runtime/cpu",
        "//runtime/harness",
        "//runtime/os",
    ],
)

kiln_test(
    name = "client_test",
    srcs = ["client_test.cc"],
    pch = None,
    deps = [
        ":client",
        ":machine_target",
        "//rpc/server",
        "//runtime/testing",
    ],
)
