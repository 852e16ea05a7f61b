"""Code that needs nothing but libc, for any program to link or load."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("//third_party/bazel:rules.bzl", "kiln_binary")

_COPT = "//command_line_option:copt"
_FEATURES = "//command_line_option:features"

# Exceptions, type information and sanitizers would each need a library at run time. The kernels are generated, so
# little time is spent here, and size counts for more.
_FLAGS = ["-Oz", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables", "-g0"]

def _standalone_impl(settings, _attr):
    return {
        _COPT: settings[_COPT] + _FLAGS,
        _FEATURES: [name for name in settings[_FEATURES] if name not in ["asan", "tsan"]],
    }

_standalone = transition(implementation = _standalone_impl, inputs = [_COPT, _FEATURES], outputs = [_COPT, _FEATURES])

_MERGE = """
set -eu
roots=()
for symbol in $("$NM" --extern-only --defined-only --just-symbol-name "$@"); do
  [[ $symbol != $SYMBOLS ]] || roots+=(--undefined="$symbol")
done
"$LD" -r --gc-sections --force-group-allocation "${roots[@]}" -o "$OUT" "$@"
"$OBJCOPY" --wildcard --keep-global-symbol="$SYMBOLS" --strip-unneeded "$OUT"
"""

def _objects_of(targets):
    inputs = depset(transitive = [target[CcInfo].linking_context.linker_inputs for target in targets])
    return [file for each in inputs.to_list() for library in each.libraries for file in library.pic_objects]

def _standalone_object_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    objects = _objects_of(ctx.attr.library + ctx.attr._support)
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    ctx.actions.run_shell(
        command = _MERGE,
        arguments = [file.path for file in objects],
        env = {
            "LD": toolchain.ld_executable,
            "NM": toolchain.nm_executable,
            "OBJCOPY": toolchain.objcopy_executable,
            "OUT": output.path,
            "SYMBOLS": ctx.attr.symbols,
        },
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [output],
        mnemonic = "MergeObjects",
    )
    return [DefaultInfo(files = depset([output]))]

standalone_object = rule(
    doc = "A C++ library and all that it depends on, as one object file that defines only `symbols`, a glob.",
    implementation = _standalone_object_impl,
    attrs = {
        "library": attr.label(mandatory = True, providers = [CcInfo], cfg = _standalone),
        "symbols": attr.string(mandatory = True),
        "_support": attr.label(default = ":cxx_support", cfg = _standalone),
    },
    toolchains = use_cpp_toolchain(),
)

def standalone_binary(name, linkopts = [], features = [], **attrs):
    """A program or a shared library of C files and standalone objects. Linking fails if it needs more than glibc."""
    kiln_binary(
        name = name,
        features = features + ["-asan", "-tsan", "-static_cxx_runtime"],
        link_extra_lib = Label("//third_party:no_cxx_runtime"),
        linkopts = linkopts + ["-nostdlib++", "-static-libgcc", "-Wl,-z,defs,--icf=all", "-Wno-unused-command-line-argument"],
        pch = None,
        **attrs
    )
