filegroup(
    name = "scripts",
    srcs = [
        "assemble.py",
        "metadata.py",
        "write_wheel.py",
    ],
    visibility = ["//tools/python:__subpackages__"],
)
