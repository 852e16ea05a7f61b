load("//third_party/bazel:rules.bzl", "kiln_py_test")

exports_files(
    [
        "cases.py",
        "harness.py",
        "known_refusals.txt",
        "run_case.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

[kiln_py_test(
    name = name,
    srcs = [
        name + ".py",
        "conftest.py",
        "harness.py",
    ],
    data = ["//tools/kiln"],
) for name in [
    "algorithms_test",
    "control_flow_test",
    "broadcasting_test",
    "custom_op_test",
    "flex_attention_test",
    "kernels_test",
    "layers_test",
    "microsoft_attention_test",
    "microsoft_layers_test",
    "operands_test",
    "operators_test",
    "random_test",
    "recurrent_test",
    "resampling_test",
    "rounding_test",
    "scatter_test",
    "selection_test",
    "sequences_test",
    "transformer_test",
    "variants_test",
]]

PARTS = 4

[kiln_py_test(
    name = "conformance_%d_test" % part,
    timeout = "long",
    srcs = [
        "cases.py",
        "conformance_test.py",
        "harness.py",
        "run_case.py",
    ],
    data = [
        "known_refusals.txt",
        "//tools/kiln",
    ],
    env = {"KILN_TEST_PART": "%d/%d" % (part, PARTS)},
) for part in range(PARTS)]

test_suite(
    name = "conformance",
    tests = ["conformance_%d_test" % part for part in range(PARTS)],
)

kiln_py_test(
    name = "operators_page_test",
    srcs = [
        "cases.py",
        "harness.py",
        "operators_page.py",
        "operators_page_test.py",
    ],
    data = [
        "known_refusals.txt",
        "//docs:operators.md",
        "//tools/kiln",
    ],
)

[kiln_py_test(
    name = name,
    srcs = [
        name + ".py",
        "conftest.py",
        "harness.py",
        "many_nodes.py",
    ],
    data = ["//tools/kiln"],
) for name in [
    "narrow_types_test",
    "quantized_test",
]]

kiln_py_test(
    name = "quantized_models_test",
    srcs = [
        "harness.py",
        "quantized_models_test.py",
    ],
    data = ["//tools/kiln"],
    environment = "bench",  # ONNX Runtime's quantiser imports SymPy.
    tags = ["long_suite"],
)
