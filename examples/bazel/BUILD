load("@kiln//tools/rules:kiln_model.bzl", "kiln_model")

kiln_model(
    name = "digits",
    src = "@kiln//examples/digits:digits.onnx",
    target = select({
        "@platforms//cpu:aarch64": "aarch64",
        "@platforms//cpu:x86_64": "x86-64-v2,x86-64-v3,x86-64-v4",
    }),
)

cc_binary(
    name = "app",
    srcs = ["app.cc"],
    deps = [
        ":digits",
        "@kiln//runtime:kiln_runtime",
    ],
)
