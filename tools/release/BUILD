load("//third_party/bazel:configurations.bzl", "for_cpu")
load("//third_party/bazel:rules.bzl", "kiln_binary")
load(":release.bzl", "release", "runfiles_of")

# As //tools/kiln, but it looks for its libraries where the release has them.
kiln_binary(
    name = "bin/kiln",
    features = ["own_rpath"],
    linkopts = ["-Wl,-rpath,$$ORIGIN/../lib/kiln,--strip-all"],
    pch = None,
    visibility = ["//tools/python:__subpackages__"],
    deps = ["//tools/kiln:main"],
)

CROSS_CPUS = [
    "aarch64",
    "riscv64",
]

[for_cpu(
    name = cpu,
    srcs = [
        "//runtime:kiln_runtime",
        "//runtime:libkiln_runtime.so",
        "//runtime/llm:kiln_llm",
        "//tools/kiln_rpc:kiln-rpc",
        "//tools/kiln_run:kiln-run",
    ],
    cpu = cpu,
    visibility = ["//:tools_users"],
) for cpu in CROSS_CPUS]

runfiles_of(
    name = "compiler_libraries",
    program = "//tools/kiln",
)

COMPLETIONS = {
    "bash": "kiln",
    "fish": "kiln.fish",
    "zsh": "_kiln",
}

# The compiler is a source and not a tool, or it would be built a second time.
[genrule(
    name = shell + "_completion",
    srcs = [
        ":compiler_libraries",
        "//tools/kiln",
    ],
    outs = ["%s/%s" % (shell, file)],
    cmd = "$(location //tools/kiln) completion %s >$@" % shell,
) for shell, file in COMPLETIONS.items()]

release(
    name = "release",
    out = "kiln.tar.gz",
    compiler = ":bin/kiln",
    folders = {
        "KilnConfig.cmake": "lib/cmake/Kiln",
        "KilnConfigVersion.cmake.in": "lib/cmake/Kiln",
        "README.md": ".",
        "kiln.pc.in": "lib/pkgconfig",
        ":bash_completion": "share/bash-completion/completions",
        ":fish_completion": "share/fish/vendor_completions.d",
        ":zsh_completion": "share/zsh/site-functions",
        "//docs:pages": "share/doc/kiln",
        "//examples/apps:sources": "share/kiln/examples",
        "//runtime:headers": "include/kiln",
        "//runtime:kiln_runtime": "lib",
        "//runtime:libkiln_runtime.so": "lib",
        "//runtime:with_gpus/libkiln_runtime.so": "lib/gpu",
        "//runtime/llm:header": "include/kiln",
        "//runtime/llm:kiln_llm": "lib",
        "//runtime/llm:libkiln_llm.so": "lib",
        "//runtime/js:kiln.mjs": "share/kiln",
        "//third_party:dlpack_header": "include/dlpack",
        "//tools/kiln_rpc:kiln-rpc": "bin",
        "//tools/kiln_run:kiln-run": "bin",
    } | {cpu: "lib/%s-linux-gnu" % cpu for cpu in CROSS_CPUS},
    notices = "//third_party:licenses",
    visibility = ["//:tools_users"],
)
