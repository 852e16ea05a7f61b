load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

PARTS = [
    "address",
    "asker",
    "connection",
    "descriptor",
    "log",
    "patience",
    "secret",
    "serial",
    "tcp",
    "tls",
]

kiln_library(
    name = "transport",
    srcs = [part + ".cc" for part in PARTS],
    hdrs = [part + ".h" for part in PARTS],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [
        "//ffi",
        "//rpc/wire",
        "//runtime/cpu",
        "//runtime/os",
        "//third_party:openssl",
    ],
)

kiln_test(
    name = "address_test",
    srcs = ["address_test.cc"],
    pch = None,
    deps = [
        ":transport",
        "//ffi",
    ],
)
