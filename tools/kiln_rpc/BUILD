load("//runtime/standalone:standalone.bzl", "standalone_binary", "standalone_object")
load("//third_party/bazel:rules.bzl", "kiln_library")

kiln_library(
    name = "sources",
    srcs = [
        "main.cc",
        "options.cc",
        "options.h",
    ],
    pch = None,
    deps = [
        "//ffi",
        "//rpc/client:machine_target",
        "//rpc/server",
        "//rpc/tracker",
        "//rpc/transport",
        "//rpc/wire",
        "//runtime",
    ],
)

standalone_object(
    name = "object",
    library = ":sources",
    symbols = "main",
)

standalone_binary(
    name = "kiln-rpc",
    srcs = [":object"],
    linkopts = ["-Wl,--strip-all"],
    visibility = ["//visibility:public"],
)
