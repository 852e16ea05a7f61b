"""Gathers the files of a release, and hands them to archive.py."""

def _runfiles(target):
    return target[DefaultInfo].default_runfiles.files.to_list()

def _release_impl(ctx):
    places = {"bin/kiln": ctx.executable.compiler}
    for file in _runfiles(ctx.attr.compiler):
        if ".so" in file.basename:
            places["lib/kiln/" + file.basename] = file
    for file in ctx.files.notices:
        places["share/licenses/" + file.path.split("/licenses/", 1)[1]] = file
    for target, folder in ctx.attr.folders.items():
        for file in target.files.to_list():
            places[folder + "/" + file.basename] = file

    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode({place: file.path for place, file in places.items()}))
    ctx.actions.run_shell(
        command = '"$(realpath "$1")" -I "${@:2}"',
        arguments = [ctx.file._python.path, ctx.file._script.path, manifest.path, ctx.outputs.out.path],
        inputs = places.values() + [manifest, ctx.file._script] + ctx.files._environment,
        outputs = [ctx.outputs.out],
        mnemonic = "Release",
        progress_message = "Packing %{output}",
    )

release = rule(
    implementation = _release_impl,
    attrs = {
        "compiler": attr.label(mandatory = True, executable = True, cfg = "target"),
        "folders": attr.label_keyed_string_dict(allow_files = True, doc = "Where each target's files go."),
        "notices": attr.label(mandatory = True),
        "out": attr.output(mandatory = True),
        "_environment": attr.label(default = "@python_env//:environment"),
        "_python": attr.label(default = "@python_env//:python", allow_single_file = True),
        "_script": attr.label(default = ":archive.py", allow_single_file = True),
    },
)

def _runfiles_of_impl(ctx):
    return [DefaultInfo(files = depset(_runfiles(ctx.attr.program)))]

runfiles_of = rule(implementation = _runfiles_of_impl, attrs = {"program": attr.label(mandatory = True)})
