load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library", "kiln_py_test")

kiln_library(
    name = "commands",
    srcs = [
        "commands.cc",
        "compare_command.cc",
        "interpret.cc",
        "interpret.h",
        "json_report.cc",
        "opt_command.cc",
        "quantize_command.cc",
        "text_report.cc",
        "tune_command.cc",
        "usage.cc",
        "version.cc",
    ],
    hdrs = [
        "commands.h",
        "compare_command.h",
        "opt_command.h",
        "quantize_command.h",
        "report.h",
        "tune_command.h",
        "usage.h",
        "version.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//ffi",
        "//ir/node",
        "//ir/script",
        "//relax/frontend:custom_op",
        "//relax/frontend:import_options",
        "//relax/frontend:input_shapes",
        "//rpc/client",
        "//rpc/client:destination",
        "//rpc/client:machine_target",
        "//runtime",
        "//third_party:json",
        "//tools/compare",
        "//tools/driver",
        "//tools/driver:interpreted_model",
        "//tools/driver:opt",
        "//tools/driver:tuning",
        "//tools/files",
        "//tools/profile",
        "//tools/quantize",
        "//tools/run",
        "//tools/run:datum",
        "//tools/run:tensor",
        "//tools/run:tensor_files",
        "//tools/tune",
    ],
)

kiln_library(
    name = "arguments",
    srcs = [
        "arguments.cc",
        "completion.cc",
        "completion.h",
    ],
    hdrs = ["arguments.h"],
    deps = [
        ":commands",
        "//relax/frontend:import_options",
        "//rpc/client:destination",
        "//third_party:cli11",
        "//tools/profile",
        "//tools/run",
    ],
)

kiln_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//tools/release:__pkg__"],
    deps = [
        ":arguments",
        ":commands",
        "//ir/node",
        "//tools/kiln/tvmc",
    ],
)

kiln_binary(
    name = "kiln",
    # The tuner's cost model, and the compilers that it runs for some GPUs.
    data = [
        "//third_party:clang",
        "//third_party:xgboost",
    ] + select({
        "//runtime/back_ends:wants_cuda": ["//third_party:nvrtc"],
        "//conditions:default": [],
    }) + select({
        "//runtime/back_ends:wants_vulkan": ["//third_party:glslang"],
        "//conditions:default": [],
    }),
    pch = None,
    visibility = ["//visibility:public"],
    deps = [":main"],
)

exports_files(
    ["testing.py"],
    visibility = ["//:tools_users"],
)

[kiln_py_test(
    name = name,
    srcs = [
        name + ".py",
        "testing.py",
    ],
    data = [":kiln"],
) for name in [
    "artifacts_test",
    "completion_test",
    "debugging_test",
    "files_test",
    "kiln_test",
    "quantize_test",
    "trace_test",
]]

kiln_py_test(
    name = "opt_test",
    srcs = ["opt_test.py"],
    data = [":kiln"],
)

kiln_binary(
    name = "write_samples",
    testonly = True,
    srcs = ["write_samples.cc"],
    features = ["fast_compile"],
    pch = None,
    deps = [
        "//ffi",
        "//runtime/testing",
    ],
)

kiln_py_test(
    name = "values_test",
    srcs = ["values_test.py"],
    data = [
        ":kiln",
        ":write_samples",
    ],
)

kiln_py_test(
    name = "scripts_test",
    srcs = ["scripts_test.py"],
    data = [":kiln"] + glob(["testdata/*.py"]),
)

kiln_py_test(
    name = "script_manual_test",
    srcs = ["script_manual_test.py"],
    data = [
        ":kiln",
        "//docs:script.md",
    ],
)
