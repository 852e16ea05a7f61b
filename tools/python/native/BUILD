load("//third_party/bazel:rules.bzl", "kiln_binary")

# The extension holds the IRs and the runtime. ONNX and LLVM stay in the `kiln` program, which the package starts.
[kiln_binary(
    name = file,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    additional_linker_inputs = ["exports.lds"],
    features = ["own_rpath"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds),--strip-all",
        "-lgcc",  # Before libgcc_s, which is the system's and may be too old to convert float16.
    ],
    linkshared = True,
    visibility = ["//tools/python:__subpackages__"],
    deps = [
        "//ffi",
        "//ir/expr",
        "//ir/module",
        "//ir/node",
        "//ir/script",
        "//ir/script:syntax",
        "//relax/gradient",
        "//relax/ir",
        "//relax/op",
        "//relax/op:table",
        "//relax/pattern",
        "//relax/script",
        "//relax/transform:offload",
        "//rpc/client",
        "//rpc/client:destination",
        "//rpc/client:machine_target",
        "//rpc/transport",
        "//runtime",
        "//runtime:entry_infos",
        "//runtime/harness",
        "//third_party:dlpack",
        "//tir/analysis:bounds",
        "//tir/analysis:verify",
        "//tir/ir",
        "//tir/script",
        "//tir/script:dialect",
        "//tir/te",
        "//tir/trace",
        "//tools/driver:pipeline",
        "//tools/files",
        "@wheel_env//:nanobind_" + abi,
    ],
) for abi, file in {
    "abi3": "_native.abi3.so",
    "cp311": "_native.cpython-311-x86_64-linux-gnu.so",
}.items()]
