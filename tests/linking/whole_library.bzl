"""A shared library of all the code of some libraries, whether or not anything calls it."""

def _objects_of_impl(ctx):
    objects = []
    for library in ctx.attr.libraries:
        for linker_input in library[CcInfo].linking_context.linker_inputs.to_list():
            if linker_input.owner == library.label:
                objects += [file for each in linker_input.libraries for file in each.pic_objects]
    if not objects:
        fail("there is no code to link")
    return [DefaultInfo(files = depset(objects))]

_objects_of = rule(implementation = _objects_of_impl, attrs = {"libraries": attr.label_list(providers = [CcInfo])})

def whole_library(name, libraries):
    """Fails to link if they use a symbol that neither they nor their dependencies define."""
    _objects_of(name = name + "_objects", libraries = libraries)
    native.cc_binary(
        name = name,
        srcs = [name + "_objects"],
        linkopts = ["-Wl,-z,defs,--no-gc-sections"],
        linkshared = True,
        deps = libraries,
    )
