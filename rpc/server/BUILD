load("//third_party/bazel:rules.bzl", "kiln_library")

PARTS = [
    "child",
    "registrar",
    "server",
    "session",
    "session_folder",
    "worker",
]

kiln_library(
    name = "server",
    srcs = [part + ".cc" for part in PARTS],
    hdrs = [part + ".h" for part in PARTS],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [
        "//ffi",
        "//rpc/transport",
        "//rpc/values",
        "//rpc/wire",
        "//runtime/cpu",
        "//runtime/harness:local",
        "//runtime/os",
    ],
)
