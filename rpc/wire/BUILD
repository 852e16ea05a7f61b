load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library")

exports_files(
    ["rpc.proto"],
    visibility = ["//:tools_users"],
)

kiln_library(
    name = "wire",
    srcs = [
        "codec.cc",
        "frame.cc",
        "messages.cc",
    ],
    hdrs = [
        "codec.h",
        "frame.h",
        "messages.h",
    ],
    pch = None,
    visibility = ["//:rpc_users"],
    deps = ["//ffi"],
)

kiln_binary(
    name = "recode",
    testonly = True,
    srcs = ["recode.cc"],
    pch = None,
    visibility = ["//tests/rpc:__pkg__"],
    deps = [":wire"],
)
