load("//runtime/standalone:standalone.bzl", "standalone_binary", "standalone_object")
load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_test")

kiln_library(
    name = "page_table",
    srcs = ["page_table.cc"],
    hdrs = ["page_table.h"],
    pch = None,
)

# It takes only the runtime's header, so that a program chooses which build of that to link.
kiln_library(
    name = "llm",
    srcs = [
        "engine.cc",
        "engine.h",
        "entries.cc",
        "entries.h",
        "kiln_llm.cc",
        "mpi.cc",
        "mpi.h",
        "sample.cc",
        "sample.h",
    ],
    hdrs = ["kiln_llm.h"],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        ":page_table",
        "//ffi",
        "//runtime:c_interface",
    ],
)

standalone_object(
    name = "object",
    library = ":llm",
    symbols = "KilnLlm*",
)

genrule(
    name = "header",
    srcs = ["kiln_llm.h"],
    outs = ["include/kiln/llm.h"],
    cmd = "sed 's|\"runtime/kiln_runtime.h\"|<kiln/runtime.h>|' $< >$@",
    visibility = ["//:tools_users"],
)

cc_library(
    name = "kiln_llm",
    srcs = [":object"],
    hdrs = [":header"],
    includes = ["include"],
    linkopts = ["-lm"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = ["//runtime:kiln_runtime"],
)

standalone_binary(
    name = "libkiln_llm.so",
    srcs = [
        ":object",
        "//runtime:libkiln_runtime.so",
    ],
    features = ["own_rpath"],
    # MPI is ended by a handler that runs at exit, so the library must stay.
    linkopts = [
        "-lm",
        "-Wl,-soname=libkiln_llm.so,-z,nodelete,--strip-all",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
)

kiln_test(
    name = "llm_test",
    srcs = [
        "page_table_test.cc",
        "sample_test.cc",
    ],
    pch = None,
    deps = [
        ":llm",
        ":page_table",
        "//runtime",
    ],
)
