"""The Python package as a folder that can be imported, and as a wheel."""

def _libraries(target):
    files = target[DefaultInfo].default_runfiles.files.to_list()
    return [file for file in files if ".so" in file.basename and file.owner != target.label]

def _run(ctx, script, arguments, inputs, output, verb):
    ctx.actions.run_shell(
        command = '"$(realpath "$1")" -B -E -s "${@:2}"',
        arguments = [ctx.file._python.path, script.path] + arguments + [output.path],
        inputs = inputs + ctx.files._scripts + ctx.files._environment,
        outputs = [output],
        mnemonic = "PythonPackage",
        progress_message = verb + " %{output}",
    )

def _script(ctx, name):
    return [file for file in ctx.files._scripts if file.basename == name][0]

def _package_impl(ctx):
    sources = {file.short_path.split("/kiln/", 1)[1]: file for file in ctx.files.srcs}
    sources |= {"licenses/" + file.path.split("/licenses/", 1)[1]: file for file in ctx.files.notices}
    parts = {
        "compiler": [ctx.executable.compiler],
        "extension": [ctx.file.extension],
        # The extension needs some of the same, and its own runfiles lack libstdc++.
        "libraries": _libraries(ctx.attr.compiler),
        "tools": ctx.files._tools,
    }
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode(
        {"sources": {place: file.path for place, file in sources.items()}} |
        {part: [file.path for file in files] for part, files in parts.items()},
    ))
    folder = ctx.actions.declare_directory(ctx.label.name + "/kiln")
    inputs = [manifest] + sources.values() + [file for files in parts.values() for file in files]
    _run(ctx, _script(ctx, "assemble.py"), [manifest.path], inputs, folder, "Assembling")
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

_PYTHON = {
    "_environment": attr.label(default = "@wheel_env//:environment"),
    "_python": attr.label(default = "@wheel_env//:python", allow_single_file = True),
    "_scripts": attr.label(default = "//tools/python/packaging:scripts"),
}

python_package = rule(
    doc = "NAME/kiln, which needs nothing of the host but glibc and libgcc.",
    implementation = _package_impl,
    attrs = _PYTHON | {
        "compiler": attr.label(mandatory = True, executable = True, cfg = "target"),
        "extension": attr.label(mandatory = True, allow_single_file = True),
        "notices": attr.label_list(),
        "srcs": attr.label_list(allow_files = True),
        "_tools": attr.label_list(allow_files = True, default = ["//third_party:nm", "//third_party:strip", "@wheel_env//:patchelf"]),
    },
)

def _wheel_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    inputs = [ctx.file.package] + ctx.files._metadata
    _run(ctx, _script(ctx, "write_wheel.py"), [ctx.file.package.path, ctx.attr.tag], inputs, folder, "Packing")
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

python_wheel = rule(
    doc = "A folder that holds one wheel, whose name has the version.",
    implementation = _wheel_impl,
    attrs = _PYTHON | {
        "package": attr.label(mandatory = True, allow_single_file = True),
        "tag": attr.string(mandatory = True),
        "_metadata": attr.label_list(allow_files = True, default = ["//:README.md", "//:pyproject.toml", "//runtime:kiln_runtime.h"]),
    },
)
