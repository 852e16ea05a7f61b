"""Tests of the Python package."""

load("//third_party/bazel:rules.bzl", "kiln_py_test")

def package_test(name, data = [], **attrs):
    """A kiln_py_test that can import `kiln`, and has a cache of models to itself."""
    kiln_py_test(
        name = name,
        data = data + ["//tools/python:cp311"],
        env = {"PYTHONPATH": ".:tools/python/cp311"},
        **attrs
    )
