load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

PUBLIC_HEADERS = [
    "apply.h",
    "recording_schedule.h",
    "step_table.h",
    "trace.h",
]

kiln_library(
    name = "trace",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = PUBLIC_HEADERS + [
            "*_test.cc",
            "testing.h",
        ],
    ),
    hdrs = PUBLIC_HEADERS,
    visibility = ["//:tir_users"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/script:syntax",
        "//tir/gpu:tile_instructions",
        "//tir/ir",
        "//tir/schedule",
        "//tir/script:dialect",
        "//tir/transform:add_blocks",
    ],
)

kiln_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    visibility = ["//tests/schedules:__pkg__"],
    deps = [
        "//ir/module",
        "//ir/script",
        "//ir/script:syntax",
        "//tir/script:dialect",
    ],
)

kiln_test(
    name = "trace_test",
    srcs = [
        "recording_schedule_test.cc",
        "text_test.cc",
        "tvm_traces_test.cc",
    ],
    data = glob(["testdata/*.py"]),
    deps = [
        ":testing",
        ":trace",
        "//tir/analysis:verify",
        "//tir/interpret",
        "//tir/interpret:compare",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/schedule",
        "//tir/script",
    ],
)

kiln_test(
    name = "random_traces_test",
    srcs = ["random_traces_test.cc"],
    deps = [
        ":trace",
        "//tir/interpret:testing",
        "//tir/ir",
        "//tir/random",
        "//tir/script",
    ],
)
