load("//runtime/standalone:standalone.bzl", "standalone_binary", "standalone_object")
load("//third_party/bazel:rules.bzl", "kiln_library", "kiln_py_test")

kiln_library(
    name = "sources",
    srcs = [
        "arrays.cc",
        "arrays.h",
        "main.cc",
        "options.cc",
        "options.h",
        "stored_zip.cc",
        "stored_zip.h",
    ],
    pch = None,
    deps = [
        "//ffi",
        "//runtime:configured",
        "//runtime/cpu",
        "//runtime/os",
        "//third_party:dlpack",
        "//tools/numpy:npy_header",
    ],
)

standalone_object(
    name = "object",
    library = ":sources",
    symbols = "main",
)

standalone_binary(
    name = "kiln-run",
    srcs = [":object"],
    linkopts = ["-Wl,--strip-all"],
    visibility = ["//visibility:public"],
)

kiln_py_test(
    name = "kiln_run_test",
    srcs = [
        "kiln_run_test.py",
        "//tools/kiln:testing.py",
    ],
    data = [
        ":kiln-run",
        "//tools/kiln",
    ],
)
