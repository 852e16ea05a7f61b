load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "input_shapes",
    srcs = ["input_shapes.cc"],
    hdrs = ["input_shapes.h"],
    visibility = ["//:relax_users"],
    deps = ["//ir/node"],
)

kiln_library(
    name = "import_options",
    srcs = ["tensor_names.cc"],
    hdrs = [
        "import_options.h",
        "tensor_names.h",
    ],
    visibility = ["//:relax_users"],
    deps = ["//ir/node"],
)

kiln_library(
    name = "custom_op",
    srcs = ["custom_op.cc"],
    hdrs = ["custom_op.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/node",
        "//relax/ir",
    ],
)

kiln_library(
    name = "file_summary",
    hdrs = ["file_summary.h"],
    visibility = ["//:relax_users"],
    deps = ["//ffi"],
)

kiln_library(
    name = "foreign_files",
    srcs = ["foreign_files.cc"],
    hdrs = ["foreign_files.h"],
    visibility = ["//:relax_users"],
)

kiln_test(
    name = "frontend_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":import_options",
        ":input_shapes",
    ],
)
