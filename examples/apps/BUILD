load("//third_party/bazel:rules.bzl", "kiln_binary")

filegroup(
    name = "sources",
    srcs = [
        "CMakeLists.txt",
        "classify.c",
        "embed.cc",
    ],
    visibility = ["//:tools_users"],
)

[kiln_binary(
    name = source.split(".")[0],
    srcs = [source],
    pch = None,
    deps = ["//runtime:kiln_runtime"],
) for source in [
    "classify.c",
    "embed.cc",
]]
