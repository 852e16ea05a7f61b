"""A model as a C library."""

_HOST_PLATFORM = "//command_line_option:host_platform"
_PLATFORMS = "//command_line_option:platforms"

def _on_host_impl(settings, _attr):
    return {_PLATFORMS: [settings[_HOST_PLATFORM]]}

# Unlike `cfg = "exec"`, this shares the compiler that a native build has anyway.
_on_host = transition(implementation = _on_host_impl, inputs = [_HOST_PLATFORM], outputs = [_PLATFORMS])

def _means_this_machine(target):
    names_a_cpu = any([option in target for option in ["mcpu", "mtriple", "tag"]])
    return "native" in target or not target.strip() or ("llvm" in target and not names_a_cpu)

def _compile_model_impl(ctx):
    if _means_this_machine(ctx.attr.target):
        fail('target = "%s" means whichever machine builds it, whose code a cache would then serve to others; ' % ctx.attr.target +
             'name the CPUs, as in "x86-64-v3,x86-64-v4"')
    arguments = ["compile", ctx.file.src.path, "--output", ctx.outputs.library.path, "--target", ctx.attr.target]
    if ctx.attr.input_shapes:
        arguments += ["--input-shapes", ctx.attr.input_shapes]
    ctx.actions.run(
        executable = ctx.attr._compiler[0][DefaultInfo].files_to_run,
        arguments = arguments + [ctx.expand_location(option, ctx.attr.data) for option in ctx.attr.options],
        inputs = [ctx.file.src] + ctx.files.data,
        outputs = [ctx.outputs.library, ctx.outputs.header] + ([ctx.outputs.weights] if ctx.outputs.weights else []),
        mnemonic = "KilnCompile",
        progress_message = "Compiling model %{input}",
    )

_compile_model = rule(
    implementation = _compile_model_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "header": attr.output(mandatory = True),
        "input_shapes": attr.string(),
        "library": attr.output(mandatory = True),
        "options": attr.string_list(),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "target": attr.string(mandatory = True),
        "weights": attr.output(),
        "_compiler": attr.label(default = "//tools/kiln", executable = True, cfg = _on_host),
    },
)

def kiln_model(name, src, target, input_shapes = "", separate_weights = False, data = [], options = [], **attrs):
    """A cc_library with the runtime and with NAME.h, which declares `kiln_model_NAME`.

    Args:
      name: the library's name.
      src: an ONNX file or a script.
      target: as for `kiln compile`, but it must name its CPUs. It may be a `select`.
      input_shapes: as for `kiln compile`.
      separate_weights: whether the weights go to NAME.a.weights, in the runfiles, instead of into the library.
      data: other files that the compiler reads, such as the model's external data.
      options: more for `kiln compile`. `$(location)` finds what is in `data`.
      **attrs: those that all rules have, such as `visibility`.
    """
    weights = name + ".a.weights" if separate_weights else None
    _compile_model(
        name = name + "_compile",
        src = src,
        target = target,
        input_shapes = input_shapes,
        data = data,
        options = ["--name", name.split("/")[-1].replace("-", "_").replace(".", "_")] + options + (["--separate-weights"] if separate_weights else []),
        library = name + ".a",
        header = name + ".h",
        weights = weights,
        **attrs
    )
    native.cc_library(
        name = name,
        srcs = [name + ".a"],
        hdrs = [name + ".h"],
        data = [weights] if weights else [],
        linkstatic = True,
        deps = [Label("//runtime:kiln_runtime")],
        **attrs
    )
