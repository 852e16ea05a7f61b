load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "gradient",
    srcs = [
        "elementwise.cc",
        "gradient.cc",
        "linear.cc",
        "movement.cc",
        "reduce.cc",
        "rules.h",
        "term.cc",
        "term.h",
    ],
    hdrs = ["gradient.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/node",
        "//relax/ir",
        "//relax/op",
    ],
)

kiln_test(
    name = "gradient_test",
    srcs = ["gradient_test.cc"],
    deps = [
        ":gradient",
        "//ir/expr",
        "//relax/analysis:verify",
        "//relax/interpret",
        "//relax/ir",
        "//relax/op",
    ],
)
