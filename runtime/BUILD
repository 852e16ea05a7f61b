load("//runtime/standalone:standalone.bzl", "standalone_binary", "standalone_object")
load("//third_party/bazel:configurations.bzl", "sanitized_tests")
load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library", "kiln_test")

exports_files(
    ["kiln_runtime.h"],
    visibility = ["//:tools_users"],
)

kiln_library(
    name = "entry_infos",
    srcs = [
        "entry_infos.cc",
        "kiln_runtime.h",
    ],
    hdrs = ["entry_infos.h"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "c_interface",
    hdrs = [
        "c_interface.h",
        "kiln_runtime.h",
    ],
    pch = None,
    visibility = ["//runtime:__subpackages__"],
    deps = [
        "//ffi",
        "//third_party:dlpack",
    ],
)

kiln_library(
    name = "api",
    srcs = ["kiln_runtime.cc"],
    pch = None,
    deps = [
        ":c_interface",
        ":entry_infos",
        "//ffi",
        "//runtime/core:model",
        "//runtime/core:session",
        "//runtime/cpu",
        "//third_party:dlpack",
    ],
)

# The first, with every GPU, is for Kiln's own tools. Applications get those that their build's --config names.
[kiln_library(
    name = name,
    hdrs = ["kiln_runtime.h"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        ":api",
        "//ffi",
        "//runtime/back_ends:" + gpus,
        "//third_party:dlpack",
    ],
) for name, gpus in {
    "runtime": "all",
    "configured": "configured",
}.items()]

standalone_object(
    name = "object",
    library = ":configured",
    symbols = "Kiln*",
)

standalone_object(
    name = "object_with_gpus",
    library = ":runtime",
    symbols = "Kiln*",
)

# Applications get one C header, with ffi's part written into it.
genrule(
    name = "c_header",
    srcs = [
        "kiln_runtime.h",
        "//ffi:value.h",
    ],
    outs = ["include/kiln/runtime.h"],
    cmd = """
sed '1,/^$$/d; /^#include/d' $(location //ffi:value.h) >$@.values
sed -e '/ffi\\/value.h/{' -e 'r $@.values' -e 'd' -e '}' $(location kiln_runtime.h) | cat -s >$@
rm $@.values
""",
)

genrule(
    name = "cxx_header",
    srcs = ["runtime.hpp"],
    outs = ["include/kiln/runtime.hpp"],
    cmd = "cp $< $@",
)

filegroup(
    name = "headers",
    srcs = [
        ":c_header",
        ":cxx_header",
    ],
    visibility = ["//:tools_users"],
)

cc_library(
    name = "kiln_runtime",
    srcs = [":object"],
    hdrs = [":headers"],
    includes = ["include"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["//third_party:dlpack"],
)

[standalone_binary(
    name = name,
    srcs = [object],
    linkopts = ["-Wl,-soname=libkiln_runtime.so,--strip-all"],
    linkshared = True,
    visibility = ["//visibility:public"],
) for name, object in {
    "libkiln_runtime.so": ":object",
    "with_gpus/libkiln_runtime.so": ":object_with_gpus",
}.items()]

# With --config=metal.
kiln_binary(
    name = "libkiln_runtime.dylib",
    linkopts = ["-Wl,-install_name,@rpath/libkiln_runtime.dylib,-all_load,-exported_symbol,_Kiln*"],
    linkshared = True,
    pch = None,
    tags = ["manual"],
    visibility = ["//visibility:public"],
    deps = [
        ":configured",
        "//third_party:libcxx",
    ],
)

kiln_test(
    name = "runtime_test",
    srcs = [
        "host_call_test.cc",
        "kiln_runtime_test.cc",
        "loading_test.cc",
        "stress_test.cc",
        "values_test.cc",
    ],
    data = [":libkiln_runtime.so"],
    # The test counts the runtime's calls of these.
    linkopts = ["-Wl,--wrap=_Znwm,--wrap=aligned_alloc"],
    pch = None,
    deps = [
        ":configured",
        "//ffi",
        "//runtime/testing",
    ],
)

sanitized_tests(test = "runtime_test")

kiln_test(
    name = "wrapper_test",
    srcs = ["wrapper_test.cc"],
    pch = None,
    deps = [
        ":kiln_runtime",
        "//runtime/testing",
    ],
)
