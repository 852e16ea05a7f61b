import kiln
import numpy as np
import pytest
from kiln.relax.pattern import is_const, is_op, wildcard
from numpy.testing import assert_allclose, assert_array_equal

from tests.python.models import dense, expected_dense, random

CALLER = kiln.parse("""
@R.function
def main(x: R.Tensor(("n", 3), "float32")):
    row = R.Tensor((n, 3), "float32")
    low, high = R.call_dps_packed("test.bounds", (x * 2, R.const([1.0, 2.0, 3.0]), n), [row, row])
    return high - low
""")


def bounds(x, limits, low, high, rows):
    assert rows == len(x)
    np.minimum(x, limits, out=low)
    return np.maximum(x, limits, out=high)


def test_a_graph_calls_a_registered_function():
    model = kiln.compile(CALLER)
    with pytest.raises(kiln.UnsupportedError, match=r"test\.bounds"):
        model(random(2, 3))
    kiln.register_func("test.bounds")(bounds)
    assert_array_equal(model(random(5, 3)), np.abs(random(5, 3) * 2 - np.float32([1, 2, 3])))
    with pytest.raises(ValueError, match="registered already"):
        kiln.register_func("test.bounds")(bounds)


def raises(*arguments):
    raise ZeroDivisionError("mine")


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (raises, ZeroDivisionError, "mine"),
        (lambda x, *rest: x + 1, TypeError, "must fill its outputs"),
        (lambda x, *rest: x, TypeError, "must fill its outputs"),
        (lambda x, limits, *rest: limits.fill(0), ValueError, "read-only"),
    ],
)
def test_a_functions_faults_reach_the_caller(function, error, message):
    with pytest.raises(error, match=message):
        kiln.compile(CALLER, functions={"test.bounds": function})(random(2, 3))


def test_a_function_may_keep_its_arguments():
    kept = []
    model = kiln.compile(CALLER, functions={"test.bounds": lambda x, *rest: kept.append(x)})
    model(random(2, 3))
    model(random(200_000, 3))
    assert_array_equal(kept[0], random(2, 3) * 2)


class Numpy(kiln.BackEnd):
    name = "numpy"

    def __init__(self, accepts=True):
        self.accepts, self.composites, self.calls = accepts, [], 0

    def patterns(self):
        linear = is_op("matmul")(wildcard(), is_const()) + is_const()
        return {"dense": is_op("nn.relu")(linear) | linear}

    def generate(self, composite):
        self.composites.append(composite)
        return " ".join(binding.op for binding in composite.function.bindings) if self.accepts else None

    def load(self, code):
        def run(x, w, b, out):
            self.calls += 1
            out[...] = np.maximum(x @ w + b, 0 if "nn.relu" in code else -np.inf)

        return run


@pytest.mark.parametrize("accepts", [True, False])
def test_a_back_end_takes_what_it_matches_and_accepts(accepts):
    back_end = Numpy(accepts)
    y, _ = kiln.compile(dense(), back_ends=[back_end])(random(4, 16))
    assert_allclose(y, expected_dense(random(4, 16)), rtol=1e-5, atol=1e-5)
    assert back_end.calls == accepts
    assert (back_end.composites[0].pattern, back_end.composites[0].is_constant) == ("dense", (False, True, True))


def test_an_artifact_needs_only_the_back_ends_loader(tmp_path):
    kiln.export(dense(), tmp_path / "model.so", back_ends=[Numpy()])
    back_end = Numpy()
    y, _ = kiln.load(tmp_path / "model.so", back_ends=[back_end])(random(4, 16))
    assert_allclose(y, expected_dense(random(4, 16)), rtol=1e-5, atol=1e-5)
    assert (back_end.composites, back_end.calls) == ([], 1)
    with pytest.raises(kiln.UnsupportedError, match="back end `numpy`"):
        kiln.load(tmp_path / "model.so")(random(4, 16))


def test_a_pattern_names_a_real_operator():
    with pytest.raises(kiln.CompileError, match=r"no graph holds `nn\.conv2d`"):
        is_op("nn.conv2d")(wildcard(), wildcard())
