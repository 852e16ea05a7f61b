load("//third_party/bazel:rules.bzl", "kiln_py_test")

sh_binary(
    name = "models",
    srcs = ["run.sh"],
    data = ["//tools/kiln"],
)

kiln_py_test(
    name = "models_test",
    srcs = [
        "case.py",
        "chart.py",
        "engines.py",
        "main.py",
        "models_test.py",
        "options.py",
        "start_up.py",
        "table.py",
        "tuning.py",
        "tvm_peer.py",
    ],
    data = [
        "//examples/digits:model",
        "//tools/kiln",
    ],
)

filegroup(
    name = "zoo",
    srcs = [
        "case.py",
        "export.py",
        "unet.py",
        "yolo.py",
        "zoo.py",
    ],
    visibility = [
        "//tests/gpu:__pkg__",
        "//tools/bench/pytorch:__pkg__",
    ],
)
