# The layers, lowest first: ffi, ir, arith, tir, relax, codegen, runtime, rpc, tools.
# Targets are private by default. A layer opens its public ones to its group below, which names who may use it.

package_group(
    name = "ffi_users",
    includes = [":tools_users"],
    packages = [
        "//arith/...",
        "//codegen/...",
        "//ffi/...",
        "//ir/...",
        "//relax/...",
        "//rpc/...",
        "//runtime/...",
        "//tir/...",
    ],
)

package_group(
    name = "ir_users",
    includes = [":tools_users"],
    packages = [
        "//arith/...",
        "//codegen/...",
        "//ir/...",
        "//relax/...",
        "//tir/...",
    ],
)

package_group(
    name = "arith_users",
    includes = [":tools_users"],
    packages = [
        "//arith/...",
        "//codegen/...",
        "//relax/...",
        "//tir/...",
    ],
)

package_group(
    name = "tir_users",
    includes = [":tools_users"],
    packages = [
        "//codegen/...",
        "//relax/...",
        "//tir/...",
    ],
)

package_group(
    name = "relax_users",
    includes = [":tools_users"],
    packages = ["//relax/..."],
)

package_group(
    name = "codegen_users",
    includes = [":tools_users"],
    packages = ["//codegen/..."],
)

package_group(
    name = "runtime_users",
    includes = [":tools_users"],
    packages = [
        "//rpc/...",
        "//runtime/...",
    ],
)

package_group(
    name = "rpc_users",
    includes = [":tools_users"],
    packages = ["//rpc/..."],
)

package_group(
    name = "tools_users",
    packages = [
        "//examples/onednn/compiler",
        "//tests/...",
        "//tools/...",
    ],
)

exports_files([
    ".clang-tidy",
    "README.md",
    "bazelw",
    "pyproject.toml",
])
