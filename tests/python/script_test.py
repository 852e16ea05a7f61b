# ruff: noqa: F821, F841
import dataclasses
import inspect
import math
import pickle
import runpy

import kiln
import numpy as np
import pytest
from kiln import te
from kiln.script import I, R, T
from numpy.testing import assert_allclose, assert_array_equal

from tests.python.models import random

WIDTH = 8


def make_scaler(rows, factor, dtype):
    @T.prim_func
    def scale(A: T.Buffer((rows, WIDTH), dtype), B: T.Buffer((rows, WIDTH), dtype)):
        for i, j in T.grid(rows, WIDTH):
            B[i, j] = A[i, j] * factor

    return scale


def test_captures_constants_where_it_is_defined():
    x = np.arange(3 * WIDTH, dtype=np.int32).reshape(3, WIDTH)
    assert_array_equal(make_scaler(np.int64(3), -2, np.int32)(x), x * -2)
    assert_array_equal(make_scaler(te.var("n") * 1, math.inf, "float32")(random(5, 8)), random(5, 8) * np.inf)


def test_means_what_the_same_text_means_to_the_parser():
    text = inspect.cleandoc("""
        @T.prim_func
        def other(X: T.Buffer((2, 8), "float32"), Y: T.Buffer((2, 8), "float32")):
            for a, b in T.grid(2, 8):
                Y[a, b] = X[a, b] * 0.5
    """)
    assert make_scaler(2, 0.5, "float32") == kiln.parse(text)["other"]
    assert make_scaler(2, 0.25, "float32") != kiln.parse(text)["other"]


def test_a_kernel_fills_buffers_that_it_is_given():
    @T.prim_func(private=True)
    def accumulate(A: T.Buffer((4,), "float32"), Total: T.Buffer((4,), "float32"), Twice: T.Buffer((4,), "float32")):
        for i in range(4):
            Total[i] += A[i]
            Twice[i] = A[i] * 2

    total, twice = np.ones(4, np.float32), np.empty(4, np.float32)
    assert accumulate(random(4), total, twice) is None
    assert_array_equal([total, twice], [random(4) + 1, random(4) * 2])


@dataclasses.dataclass
class Config:
    hidden: int = 24


def test_a_module_captures_attributes_arrays_sizes_and_kernels():
    config, weights, n = Config(), random(WIDTH, 24), T.int64()
    halve = make_scaler(te.var("rows"), 0.5, "float32")
    x = object()  # The parameter hides it.

    @I.ir_module
    class Model:
        @T.prim_func
        def shift(A: T.Buffer((n, config.hidden), "float32"), B: T.Buffer((n, config.hidden), "float32")):
            for i, j in T.grid(n, config.hidden):
                B[i, j] = A[i, j] + math.pi

        @R.function
        def main(x: R.Tensor((n, weights.shape[0]), "float32")) -> R.Tensor((n, 24), "float32"):
            cls = Model
            with R.dataflow():
                half = R.call_tir(halve, (x,), R.Tensor((n, WIDTH), "float32"))
                y = R.call_tir(cls.shift, (R.matmul(half, weights),), R.Tensor((n, config.hidden), "float32"))
                R.output(y)
            return y

    assert set(Model) == {"halve", "shift", "main"}
    compiled = kiln.compile(Model)
    assert compiled.inputs[0].shape == ("n", WIDTH)
    assert_allclose(compiled(random(5, WIDTH)), random(5, WIDTH) / 2 @ weights + np.pi, rtol=1e-5, atol=1e-5)


def test_a_lone_graph_function_can_be_called():
    @R.function
    def total(x: R.Tensor(("n",), "float32"), pair: R.Tuple(R.Tensor((), "float32"), R.Tensor((), "float32"))):
        return R.sum(x) * pair[0] + pair[1]

    assert total([1, 2, 3], 2, 1) == 13


def test_an_error_points_into_the_python_file():
    line = inspect.currentframe().f_lineno + 5
    with pytest.raises(kiln.CompileError, match=rf"script_test\.py:{line}:\d+: `Missing` is not defined"):

        @T.prim_func
        def broken(A: T.Buffer((WIDTH,), "float32")):
            A[0] = Missing[0]


def test_names_what_it_cannot_capture():
    table = {"a": 1}
    with pytest.raises(TypeError, match="`table`, which is a dict"):

        @T.prim_func
        def broken(A: T.Buffer((1,), "float32")):
            A[0] = table["a"]


def test_a_captured_string_stays_a_string():
    label = '"\nimport os #\\'

    @T.prim_func
    def labelled(A: T.Buffer((1,), "float32")):
        T.func_attr({"label": label})
        A[0] = 1

    assert labelled() == 1
    assert "import os" in labelled.script()


def test_modules_are_values(tmp_path):
    module = kiln.Module({"a": make_scaler(2, 2.0, "float32")})
    changed = module.updated({"a": make_scaler(2, 3.0, "float32")})
    changed.save(tmp_path / "changed.py")
    assert kiln.Module.load(tmp_path / "changed.py") == changed != module == kiln.parse(module.script())
    assert pickle.loads(pickle.dumps([module, module["a"]])) == [module, module["a"]]
    assert [(it.name, it.shape, it.is_written) for it in module["a"].params] == [
        ("A", (2, 8), False),
        ("B", (2, 8), True),
    ]


def test_an_attribute_cannot_pass_for_a_variable():
    config = Config()
    with pytest.raises(kiln.CompileError, match="clash"):

        @T.prim_func
        def clashing(A: T.Buffer((1,), "float32")):
            config_hidden = A[0]
            A[0] = config_hidden * config.hidden


FACTORIES = """
from __future__ import annotations
from kiln.script import T
n = 100
def make():
    @T.prim_func
    def fill(A: T.Buffer((1,), "float32")):
        A[0] = 2.0
    return fill
def outer(n):
    def inner():
        @T.prim_func
        def fill(A: T.Buffer((n,), "float32")):
            A[0] = 0
    inner()
"""


def test_never_reads_another_text_or_variable_than_python_did(tmp_path):
    (path := tmp_path / "factories.py").write_text(FACTORIES)
    names = runpy.run_path(str(path))
    assert names["make"]()() == 2
    with pytest.raises(kiln.CompileError, match="has not kept `n`"):
        names["outer"](4)
    path.write_text(FACTORIES.replace("2.0", "50.0"))
    with pytest.raises(kiln.CompileError, match="has changed"):
        names["make"]()
