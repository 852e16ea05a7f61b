load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "script",
    srcs = [
        "constants.cc",
        "constants.h",
        "dialect.cc",
        "equal.cc",
        "function_names.cc",
        "graph_writer.cc",
        "print.cc",
    ] + glob([
        "read/*",
        "spell/*",
    ]),
    hdrs = [
        "dialect.h",
        "equal.h",
        "function_names.h",
        "graph_writer.h",
        "print.h",
    ],
    visibility = ["//:relax_users"],
    deps = [
        "//arith",
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/script",
        "//ir/script:syntax",
        "//relax/analysis:verify",
        "//relax/ir",
        "//relax/op",
        "//relax/op:table",
        "//relax/transform:inline",
        "//tir/ir",
        "//tir/te",
    ],
)

kiln_test(
    name = "script_test",
    srcs = glob(["*_test.cc"]) + [
        "testing.cc",
        "testing.h",
    ],
    deps = [
        ":script",
        "//ir/expr",
        "//ir/module",
        "//ir/script",
        "//ir/script:syntax",
        "//relax/interpret",
        "//relax/ir",
        "//relax/op",
        "//tir/script:dialect",
    ],
)
