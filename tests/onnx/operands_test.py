"""Shapes, axes and amounts that arrive at run time: one artifact must serve all of them, and refuse the bad ones."""

from pathlib import Path

import numpy as np
import pytest

from tests.onnx.harness import Compiled, RefusedError, UnsupportedError, floats, ints

LEAST, MOST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
X = floats(2, 3, 19)


def refusal(model: Compiled, **inputs: np.ndarray) -> str:
    with pytest.raises(RefusedError, match="node `y`") as error:
        model.run(**inputs)
    return str(error.value)


def test_reshape(tmp_path: Path) -> None:
    model = Compiled(tmp_path, "g (float[a, 3, c] x, int64[3] s) => (float[] y) { r = Relu(x) y = Reshape(r, s) }")
    for shape in [(19, 2, 3), (0, -1, 1), (-1, 0, 0), (1, 1, -1)]:
        model.check(x=X, s=ints(*shape))
    model.check(x=floats(0, 3, 2), s=ints(0, 5, 7))
    assert "more than one -1" in refusal(model, x=X, s=ints(-1, 3, -1))
    assert "negative size -2" in refusal(model, x=X, s=ints(-2, 3, 19))
    assert "any size" in refusal(model, x=floats(0, 3, 2), s=ints(0, -1, 2))
    assert "114 and 112" in refusal(model, x=X, s=ints(-1, 4, 2))
    assert "too large" in refusal(model, x=X, s=ints(MOST, 2**32, 2**32))


def test_what_is_known_of_a_shape_stays_known(tmp_path: Path) -> None:
    graph = """g (float[n, 12] x, int64[1] k) => (float[] y) {
        s = Concat<axis = 0>(rest, k, three)
        r = Reshape(x, s)
        y = Conv(r, w)
    }"""
    weights = {"rest": ints(-1), "three": ints(3), "w": floats(5, 2, 2)}
    Compiled(tmp_path, graph, weights).check(x=floats(4, 12), k=ints(2))


def test_slice(tmp_path: Path) -> None:
    graph = """g (float[2, n, 19] x, int64[m] a, int64[m] b, int64[m] axes, int64[m] steps) => (float[] y) {
        y = Slice(x, a, b, axes, steps)
    }"""
    model = Compiled(tmp_path, graph)
    for cuts in [
        [(1, MOST, -1, 1)],
        [(-1, LEAST, 2, -3), (0, 1, 0, 1)],
        [(MOST, -4, 2, LEAST), (LEAST, 9, 1, MOST), (1, -3, 0, -1)],
        [(5, 2, 1, 1), (-30, 30, 2, 2)],
    ]:
        a, b, axes, steps = np.array(cuts).T.copy()
        expected = [slice(None)] * 3
        for start, end, axis, step in cuts:
            expected[axis] = slice(start, end, step)
        np.testing.assert_array_equal(model.run(x=X, a=a, b=b, axes=axes, steps=steps)[0], X[*expected], strict=True)
    model.check(x=floats(2, 0, 19), a=ints(-1), b=ints(LEAST), axes=ints(1), steps=ints(-1))
    assert "step on axis 1 is 0" in refusal(model, x=X, a=ints(0), b=ints(1), axes=ints(1), steps=ints(0))
    for axes in [ints(0, 3), ints(2, -1)]:
        assert "axes must" in refusal(model, x=X, a=ints(0, 0), b=ints(1, 1), axes=axes, steps=ints(1, 1))


def test_a_chain_of_slices_and_pads_stays_small(tmp_path: Path) -> None:
    nodes = " ".join(f"p{i} = Pad(v{i}, p) v{i + 1} = Slice(p{i}, a, b)" for i in range(12))
    model = Compiled(tmp_path, f"g (float[n] v0, int64[2] p, int32[1] a, int32[1] b) => (float[] v12) {{ {nodes} }}")
    model.check(v0=floats(40), p=ints(2, 0), a=np.array([1], np.int32), b=np.array([-2], np.int32))


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(tmp_path: Path, mode: str) -> None:
    graph = f'g (float[2, n, 19] x, int64[4] p, int64[2] a) => (float[] y) {{ y = Pad<mode = "{mode}">(x, p, "", a) }}'
    model = Compiled(tmp_path, graph)
    model.check(x=X, p=ints(2, 1, 5, 0), a=ints(-1, 1))
    model.check(x=X, p=ints(1, 0, 0, 0), a=ints(0, 2))
    np.testing.assert_array_equal(model.run(x=X, p=ints(-1, 0, 0, -7), a=ints(1, 2))[0], X[:, 1:, :-7])
    assert "negative extent" in refusal(model, x=X, p=ints(-2, 0, -2, 0), a=ints(1, 2))
    assert "too large" in refusal(model, x=X, p=ints(2**50, 2**50, 0, 0), a=ints(1, 2))


@pytest.mark.parametrize("name", ["Sum", "Mean", "Max", "LogSumExp"])
def test_reduce(tmp_path: Path, name: str) -> None:
    graph = f"""g (float[2, n, 19] x, int64[2] two, int64[m] some) => (float[] y, float[] z) {{
        y = Reduce{name}<keepdims = 0>(x, two)
        z = Reduce{name}(x, some)
    }}"""
    model = Compiled(tmp_path, graph)
    for two, some in [((0, 1), ()), ((-1, 0), (1,)), ((2, 1), (-1, 0))]:
        model.check(x=X, two=ints(*two), some=ints(*some))
    assert "axes must" in refusal(model, x=X, two=ints(1, -2), some=ints())


def test_running_totals(tmp_path: Path) -> None:
    graph = "g (float[2, n, 19] x, int32 a) => (float[] y) { y = CumSum<reverse = 1>(x, a) }"
    model = Compiled(tmp_path, graph)
    for axis in [0, 1, -1]:
        model.check(x=X, a=np.array(axis, np.int32))
    assert "axis -4 is out of range" in refusal(model, x=X, a=np.array(-4, np.int32))
    model = Compiled(tmp_path, "g (float[2, n, 19] x, int64 a) => (float[] y) { y = CumProd(x, a) }", opset=26)
    np.testing.assert_allclose(model.run(x=X, a=np.array(-2))[0], X.cumprod(1), rtol=1e-6)


def test_squeeze_and_unsqueeze(tmp_path: Path) -> None:
    graph = "g (float[n, 3] x, int64[2] a, int64[1] b) => (float[] y) { u = Unsqueeze(x, a) y = Squeeze(u, b) }"
    model = Compiled(tmp_path, graph)
    for a, b in [((0, 1), 0), ((-1, 1), 1), ((2, 0), -2), ((2, 3), 3)]:
        model.check(x=floats(2, 3), a=ints(*a), b=ints(b))
    assert "cannot squeeze axis 3 of extent 3" in refusal(model, x=floats(2, 3), a=ints(0, 1), b=ints(3))


@pytest.mark.parametrize(
    ("node", "good", "bad"),
    [
        ("Reshape(x, s)", (3, 1, -1), (6,)),
        ("Expand(x, s)", (4, 1, 1), (3,)),
        ("ConstantOfShape(s)", (4, 0, 1), (1, 1, 1, 1)),
        ("Unsqueeze(x, s)", (1,), (0, 1)),
    ],
)
def test_the_declared_rank_stands_in_for_a_length(
    tmp_path: Path, node: str, good: tuple[int, ...], bad: tuple[int, ...]
) -> None:
    with pytest.raises(UnsupportedError, match="--input-shapes"):
        Compiled(tmp_path, f"g (float[2, 3] x, int64[n] s) => (float[] y) {{ y = {node} }}")
    model = Compiled(tmp_path, f"g (float[2, 3] x, int64[n] s) => (float[?, ?, ?] y) {{ y = {node} }}")
    model.check(x=floats(2, 3), s=ints(*good))
    refusal(model, x=floats(2, 3), s=ints(*bad))


def test_squeeze_without_axes_follows_the_declared_rank(tmp_path: Path) -> None:
    model = Compiled(tmp_path, "g (float[a, 1, b] x) => (float[?] y) { y = Squeeze(x) }")
    model.check(x=floats(1, 1, 5))
    model.check(x=floats(4, 1, 1))
    assert "has rank 2" in refusal(model, x=floats(4, 1, 5))


def test_sizes_and_repeats(tmp_path: Path) -> None:
    graph = """g (float[n, 1] x, int64[2] s) => (float[] y, float[] t, float[] c, float[] a, float[] b) {
        y = Expand(x, s)
        t = Tile(x, s)
        c = CenterCropPad(x, s)
        whole = ReduceSum(s)
        line = ConstantOfShape(whole)
        a, b = Split(line, s)
    }"""
    model = Compiled(tmp_path, graph)
    for n, shape in [(1, (4, 5)), (4, (1, 2)), (3, (3, 1))]:
        model.check(x=floats(n, 1), s=ints(*shape))
    assert "do not broadcast" in refusal(model, x=floats(3, 1), s=ints(2, 1))
    assert "negative size -2" in refusal(model, x=floats(3, 1), s=ints(3, -2))


def test_range(tmp_path: Path) -> None:
    model = Compiled(tmp_path, "g (int64 a, int64 b, int64 d) => (int64[] y) { y = Range(a, b, d) }")
    for a, b, d in [(0, 5, 1), (7, -4, -3), (3, 3, 1), (3, 9, -1), (LEAST, MOST, 2**62), (MOST, MOST - 3, -2)]:
        assert model.run(a=np.array(a), b=np.array(b), d=np.array(d))[0].tolist() == list(range(a, b, d))
    assert "delta is 0" in refusal(model, a=np.array(0), b=np.array(1), d=np.array(0))
    model = Compiled(tmp_path, "g (double a, double b, double d) => (double[] y) { y = Range(a, b, d) }")
    for start, limit, delta in [(0.5, 3, 0.25), (1, -1, -0.3), (1, 0, 1.0)]:
        model.check(a=np.array(start, float), b=np.array(limit, float), d=np.array(delta))
    assert "no end" in refusal(model, a=np.array(0.0), b=np.array(np.inf), d=np.array(1.0))


def test_a_range_of_floats_up_to_a_size(tmp_path: Path) -> None:
    graph = "g (float[n] x) => (float[] y) { n = Size(x) f = Cast<to = 1>(n) r = Range(zero, f, one) y = Add(x, r) }"
    Compiled(tmp_path, graph, {"zero": np.array(0, np.float32), "one": np.array(1, np.float32)}).check(x=floats(7))


def test_one_hot_and_affine_grid(tmp_path: Path) -> None:
    graph = """g (int64[3] i, float d, float[n, 2, 3] t, int64[4] s) => (float[] y, float[] grid) {
        y = OneHot(i, d, v)
        grid = AffineGrid(t, s)
    }"""
    model = Compiled(tmp_path, graph, {"v": floats(2)}, opset=20)
    for n in [1, 2]:
        model.check(i=ints(0, -1, 9), d=np.array(4.5, np.float32), t=floats(n, 2, 3), s=ints(n, 1, 3, 17))
    assert "-1" in refusal(model, i=ints(0, 0, 0), d=np.array(-1, np.float32), t=floats(1, 2, 3), s=ints(1, 1, 1, 1))


@pytest.mark.parametrize("node", ["Expand(x, s)", "ConstantOfShape(s)", "Tile(x, s)"])
@pytest.mark.parametrize("count", ["n = Size(y)", "e = Shape(y) n = ReduceProd(e)"])
def test_a_tensor_that_is_only_counted(tmp_path: Path, node: str, count: str) -> None:
    model = Compiled(tmp_path, f"g (float[1, 1] x, int64[2] s) => (int64[] n) {{ y = {node} {count} }}")
    for shape in [(3, 4), (2**31, 2**30), (0, 2**40)]:
        assert model.run(x=floats(1, 1), s=ints(*shape))[0] == shape[0] * shape[1]
    for shape in [(2**32, 2**32), (2**60, 1)]:
        assert "too large" in refusal(model, x=floats(1, 1), s=ints(*shape))


def test_a_size_that_is_a_power_of_an_extent(tmp_path: Path) -> None:
    graph = (
        "g (float[n] x) => (int64[] y) { n = Shape(x) s = Concat<axis = 0>(n, n, n, n) e = Expand(x, s) y = Size(e) }"
    )
    model = Compiled(tmp_path, graph)
    model.check(x=floats(3))
    assert "too large" in refusal(model, x=floats(2**16))


def test_huge_pads_that_nearly_cancel(tmp_path: Path) -> None:
    model = Compiled(tmp_path, "g (float[3] x, int64[2] p) => (float[] y) { y = Pad(x, p) }")
    np.testing.assert_array_equal(model.run(x=floats(3), p=ints(2**50, 2 - 2**50))[0], np.zeros(5))
    for pads in [(2**60, 2 - 2**60), (LEAST, MOST)]:
        assert "`pads` (`p`): a pad or a crop of 2^56" in refusal(model, x=floats(3), p=ints(*pads))


@pytest.mark.parametrize("shape", [f"{2**40}, 0", "n, m"])
@pytest.mark.parametrize(("element", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_running_totals_of_nothing(tmp_path: Path, shape: str, element: str, dtype: type) -> None:
    graph = f"g ({element}[{shape}] x) => ({element}[] y, {element}[] z) {{ y = CumSum(x, rows) z = CumProd(x, rows) }}"
    x = np.empty((2**40, 0), dtype)
    assert [y.shape for y in Compiled(tmp_path, graph, {"rows": np.array(0)}, opset=26).run(x=x)] == [x.shape] * 2


def test_no_kernel_counts_through_an_empty_tensor(tmp_path: Path) -> None:
    graph = """g (float[n, m] x) => (float[] a, float[] b, float[] c, float[] d, float[] e) {
        a = Softmax(x) b = Transpose(x) c = Concat<axis = 1>(x, x) d = Trilu(x) e = Pad(x, pads)
    }"""
    model, x = Compiled(tmp_path, graph, {"pads": ints(1, 0, 0, 0)}), np.empty((2**40, 0), np.float32)
    assert [y.shape for y in model.run(x=x)] == [x.shape, x.T.shape, x.shape, x.shape, (2**40 + 1, 0)]
    model.check(x=floats(3, 5))


@pytest.mark.parametrize(
    ("node", "bad", "message"),
    [
        (
            "y = Reshape(x, s)",
            (4, 2),
            "`shape` (`s`) is [4, 2]: the sizes of the input and the new shape differ: 6 and 8",
        ),
        ("y = Reshape(x, s)", (-1, -1), "`shape` (`s`) is [-1, -1]: the new shape has more than one -1"),
        ("y = Reshape(x, s)", (6, 0), "`shape` (`s`) is [6, 0]: the 0 at position 1"),
        ("y = Pad(x, s)", (-3, -4), "`pads` (`s`): -3 before and -4 after axis 0 would leave a negative extent"),
        ("y, z = Split(x, s)", (4, 4), "`split` (`s`) is [4, 4]: the parts add up to 8, but the axis has 6"),
        ("y, z = Split(x, s)", (7, -1), "`split` (`s`) is [7, -1]: it holds the negative size -1"),
        ("y = OneHot(x, s, values)", (-2,), "`depth` (`s`) is [-2]: it holds the negative size -2"),
    ],
)
def test_a_refusal_names_the_operand(tmp_path: Path, node: str, bad: tuple[int, ...], message: str) -> None:
    model = Compiled(
        tmp_path, f"g (float[6] x, int64[{len(bad)}] s) => (float[] y) {{ {node} }}", {"values": floats(2)}
    )
    assert message in refusal(model, x=floats(6), s=ints(*bad))


def test_a_size_read_in_a_branch_is_read_again_after_it(tmp_path: Path) -> None:
    graph = """g (float[6] x, int64[2] s, bool c) => (float[] y) {
        r = If(c) <then_branch = t () => (float[] a) { a = Reshape(x, s) },
                   else_branch = e () => (float[] b) { b = ConstantOfShape(s) }>
        q = Reshape(x, s)
        y = Add(q, r)
    }"""
    model = Compiled(tmp_path, graph)
    for condition in [True, False]:
        model.check(x=floats(6), s=ints(3, 2), c=np.array(condition))
