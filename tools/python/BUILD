load("//tools/python/packaging:package.bzl", "python_package", "python_wheel")

# The extension and the tag of each wheel.
ABIS = {
    "abi3": ("_native.abi3.so", "cp312-abi3"),
    "cp311": ("_native.cpython-311-x86_64-linux-gnu.so", "cp311-cp311"),
}

[python_package(
    name = abi,
    srcs = glob(
        ["kiln/**"],
        exclude = ["**/__pycache__/**"],
    ),
    compiler = "//tools/release:bin/kiln",
    extension = "//tools/python/native:" + extension,
    notices = [
        "//third_party:licenses",
        "@wheel_env//:licenses",
    ],
    visibility = ["//:tools_users"],
) for abi, (extension, _) in ABIS.items()]

[python_wheel(
    name = "wheel_" + abi,
    package = abi,
    tag = tag + "-manylinux_2_28_x86_64",
    visibility = ["//:tools_users"],
) for abi, (_, tag) in ABIS.items()]
