load("//tools/python:testing.bzl", "package_test")

# One process, since importing PyTorch and the model libraries takes longer than most of these.
package_test(
    name = "torch_test",
    size = "large",
    srcs = [
        "backend_test.py",
        "checks.py",
        "gradient_test.py",
        "models_test.py",
        "operator_cases.py",
        "operators_test.py",
        "profiled_operations_test.py",
        "program_test.py",
        "shapes_test.py",
        "torch_op_test.py",
    ],
    environment = "bench",
)

package_test(
    name = "architectures_test",
    size = "large",
    srcs = ["architectures_test.py"],
    data = ["//tools/bench/pytorch:suite"],
    environment = "bench",
    tags = ["long_suite"],
)
