load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "kernels",
    srcs = ["kernels.cc"],
    hdrs = ["kernels.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/module",
        "//ir/parallel",
        "//ir/pass",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "share_subexpressions",
    srcs = ["share_subexpressions.cc"],
    hdrs = ["share_subexpressions.h"],
    visibility = ["//:relax_users"],
    deps = ["//relax/ir"],
)

kiln_library(
    name = "fold_constants",
    srcs = ["fold_constants.cc"],
    hdrs = ["fold_constants.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":kernels",
        ":share_subexpressions",
        "//ir/module",
        "//ir/node",
        "//ir/pass",
        "//relax/analysis:folding_budget",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "legalize",
    srcs = ["legalize.cc"],
    hdrs = ["legalize.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":kernels",
        "//ir/expr",
        "//ir/module",
        "//relax/analysis:fusion_groups",
        "//relax/analysis:lifetimes",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "lift_weights",
    srcs = ["lift_weights.cc"],
    hdrs = ["lift_weights.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":kernels",
        "//ir/module",
        "//ir/node",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "lift_workspace",
    srcs = ["lift_workspace.cc"],
    hdrs = ["lift_workspace.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "mark_shared_weights",
    srcs = ["mark_shared_weights.cc"],
    hdrs = ["mark_shared_weights.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/module",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "mark_weights",
    srcs = ["mark_weights.cc"],
    hdrs = ["mark_weights.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/module",
        "//relax/ir",
        "//tir/ir",
    ],
)

kiln_library(
    name = "plan_arena",
    srcs = ["plan_arena.cc"],
    hdrs = ["plan_arena.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/node",
        "//relax/analysis:lifetimes",
        "//relax/ir",
    ],
)

kiln_library(
    name = "plan_memory",
    srcs = ["plan_memory.cc"],
    hdrs = ["plan_memory.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//relax/analysis:lifetimes",
        "//relax/ir",
    ],
)

kiln_library(
    name = "emit_te",
    srcs = ["emit_te.cc"],
    hdrs = ["emit_te.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":kernels",
        "//ir/node",
        "//relax/ir",
        "//tir/te",
    ],
)

kiln_library(
    name = "inline",
    srcs = ["inline.cc"],
    hdrs = ["inline.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/node",
        "//relax/ir",
        "//relax/op:table",
    ],
)

kiln_library(
    name = "specialize",
    srcs = ["specialize.cc"],
    hdrs = ["specialize.h"],
    visibility = ["//:relax_users"],
    deps = [
        ":kernels",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//relax/analysis:verify",
        "//relax/ir",
        "//relax/op:table",
        "//tir/transform:specialize",
    ],
)

kiln_library(
    name = "offload",
    srcs = [
        "offload.cc",
        "outline.cc",
        "outline.h",
    ],
    hdrs = ["offload.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//relax/ir",
        "//relax/op:table",
        "//relax/pattern",
    ],
)

kiln_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    visibility = ["//:relax_users"],
    deps = [
        "//ir/expr",
        "//ir/module",
        "//relax/analysis:verify",
        "//relax/interpret",
        "//relax/ir",
        "//relax/op",
        "//relax/script",
        "//third_party:gtest",
        "//tir/interpret:testing",
        "//tir/script:dialect",
    ],
)

kiln_test(
    name = "transform_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":emit_te",
        ":fold_constants",
        ":kernels",
        ":legalize",
        ":lift_weights",
        ":lift_workspace",
        ":offload",
        ":plan_arena",
        ":plan_memory",
        ":share_subexpressions",
        ":specialize",
        ":testing",
        "//ir/expr",
        "//ir/node",
        "//relax/analysis:verify",
        "//relax/interpret",
        "//relax/ir",
        "//relax/op",
        "//relax/pattern",
        "//tir/interpret:testing",
        "//tir/ir",
    ],
)
