load("//third_party/bazel:configurations.bzl", "sanitized_tests")
load("//third_party/bazel:rules.bzl", "kiln_binary", "kiln_library", "kiln_test")

kiln_library(
    name = "cpu",
    srcs = [
        "buffer.cc",
        "core_count.cc",
        "features.cc",
        "process_stamp.cc",
        "shares.h",
        "thread_pool.cc",
    ],
    hdrs = [
        "buffer.h",
        "clock.h",
        "core_count.h",
        "features.h",
        "process_stamp.h",
        "thread_pool.h",
    ],
    pch = None,
    visibility = ["//:runtime_users"],
    deps = [
        "//ffi",
        "//runtime/os",
    ],
)

kiln_test(
    name = "cpu_test",
    srcs = [
        "core_count_test.cc",
        "thread_pool_test.cc",
    ],
    # The test plays kernels that treat advice differently.
    linkopts = ["-Wl,--wrap=madvise"],
    pch = None,
    deps = [":cpu"],
)

sanitized_tests(test = "cpu_test")

kiln_binary(
    name = "thread_pool_benchmark",
    testonly = True,
    srcs = ["thread_pool_benchmark.cc"],
    pch = None,
    deps = [
        ":cpu",
        "//third_party:benchmark",
    ],
)
