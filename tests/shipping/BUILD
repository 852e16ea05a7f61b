load("//third_party/bazel:rules.bzl", "kiln_py_test", "kiln_test")
load("//tools/rules:kiln_model.bzl", "kiln_model")

MACHINES = [
    "run_wasm.mjs",
    "//third_party:aarch64_glibc",
    "//third_party:riscv64_glibc",
    "//third_party:x86_64_glibc",
    "//tools/kiln",
    "//tools/kiln_run:kiln-run",
    "//tools/release:aarch64",
    "//tools/release:riscv64",
    "@app_tools//:programs",
    "@qemu//:programs",
]

exports_files(
    ["models.py"],
    visibility = ["//tests:__subpackages__"],
)

sh_library(
    name = "machines",
    data = ["machines.py"] + MACHINES,
    visibility = ["//tests:__subpackages__"],
)

SUPPORT = [
    "machines.py",
    "models.py",
    "//tools/kiln:testing.py",
]

[kiln_py_test(
    name = name,
    srcs = [name + ".py"] + SUPPORT,
    data = MACHINES + ["//third_party:readelf"],
) for name in [
    "cross_test",
    "integers_test",
    "javascript_test",
]]

[kiln_py_test(
    name = name,
    timeout = "long",
    srcs = [
        "operators_test.py",
        "//tests/onnx:cases.py",
    ] + SUPPORT,
    data = MACHINES + ["//tests/onnx:known_refusals.txt"],
    env = {"STRIDE": stride},
    tags = tags,
) for name, stride, tags in [
    ("operators_test", "40", []),
    (
        "all_operators_test",
        "1",
        ["long_suite"],
    ),
]]

kiln_py_test(
    name = "runtime_library_test",
    srcs = ["runtime_library_test.py"],
    data = [
        "//runtime:libkiln_runtime.so",
        "//third_party:readelf",
        "//tools/release:aarch64",
        "//tools/release:riscv64",
    ],
)

RELEASE = [
    "//tools/release",
    "@app_tools//:programs",
]

kiln_py_test(
    name = "release_test",
    srcs = [
        "models.py",
        "release.py",
        "release_test.py",
    ],
    data = RELEASE,
)

kiln_py_test(
    name = "pretrained_test",
    size = "enormous",
    srcs = [
        "pretrained_test.py",
        "release.py",
    ] + SUPPORT,
    args = ["--capture=no"],  # The log shows the errors that were measured.
    data = MACHINES + RELEASE[:1],
    env = {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    },
    environment = "bench",
    tags = [
        "long_suite",
        "requires-network",
    ],
)

kiln_py_test(
    name = "tvm_ffi_test",
    srcs = [
        "models.py",
        "tvm_ffi_test.py",
        "//tools/kiln:testing.py",
    ],
    data = ["//tools/kiln"],
    env = {"ORT_DISABLE_TELEMETRY": "1"},
    environment = "bench",
    tags = ["long_suite"],
)

# It builds the whole compiler again, in the other workspace.
kiln_py_test(
    name = "workspace_test",
    size = "enormous",
    srcs = ["workspace_test.py"],
    data = ["//:bazelw"],
    env_inherit = ["KILN_CACHE"],
    tags = [
        "external",
        "local",
        "long_suite",
    ],
)

# Both have kernels of the same names.
kiln_model(
    name = "doubler",
    src = "testdata/scale.py",
    input_shapes = "x:[n:1..8]",
    target = "x86-64,x86-64-v3",
)

kiln_model(
    name = "fixed-doubler",
    src = "testdata/scale.py",
    input_shapes = "x:[3]",
    separate_weights = True,
    target = "x86-64",
)

kiln_test(
    name = "static_test",
    srcs = ["static_test.cc"],
    pch = None,
    deps = [
        ":doubler",
        ":fixed-doubler",
        "//runtime:kiln_runtime",
    ],
)
