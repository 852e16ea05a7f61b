load("//third_party/bazel:rules.bzl", "kiln_binary")
load("//tools/rules:kiln_model.bzl", "kiln_model")

kiln_model(
    name = "trivial",
    src = "testdata/trivial.py",
    target = "x86-64",
)

kiln_binary(
    name = "call",
    srcs = ["call.cc"],
    features = ["fast_code"],
    pch = None,
    deps = [
        ":trivial",
        "//runtime:kiln_runtime",
        "//third_party:benchmark",
    ],
)

sh_binary(
    name = "serving",
    srcs = ["run.sh"],
    data = [
        "//runtime:libkiln_runtime.so",
        "//tools/kiln",
    ],
)
