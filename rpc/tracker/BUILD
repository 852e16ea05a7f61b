load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "ledger",
    srcs = ["ledger.cc"],
    hdrs = ["ledger.h"],
    pch = None,
    deps = [
        "//rpc/transport",
        "//rpc/wire",
    ],
)

kiln_library(
    name = "tracker",
    srcs = ["tracker.cc"],
    hdrs = ["tracker.h"],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = [
        ":ledger",
        "//rpc/transport",
    ],
)

kiln_test(
    name = "ledger_test",
    srcs = ["ledger_test.cc"],
    pch = None,
    deps = [":ledger"],
)
