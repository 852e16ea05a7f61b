"""Random operators, held to their distributions. Each bound is five standard errors or more."""

from pathlib import Path

import numpy as np
import pytest

from tests.onnx.harness import Compiled, RefusedError, floats

COUNT = 100_000


def assert_unrelated(a: np.ndarray, b: np.ndarray) -> None:
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 5 / np.sqrt(a.size)


def test_distributions(tmp_path: Path) -> None:
    graph = f"""g (float[n] p) => (float[] u, double[] z, float16[] h, bool[] b) {{
        u = RandomUniform<shape = [{COUNT}], low = -1.0, high = 3.0>()
        z = RandomNormalLike<mean = 2.0, scale = 3.0, dtype = 11>(p)
        h = RandomNormal<shape = [{COUNT}], dtype = 10>()
        b = Bernoulli<dtype = 9>(p) }}"""
    u, z, h, b = Compiled(tmp_path, graph).run(p=np.resize(np.array([0, 0.3, 1, 0.3], np.float32), COUNT))
    assert (u.dtype, z.dtype, h.dtype, b.dtype) == (np.float32, np.float64, np.float16, np.bool_)
    np.testing.assert_allclose(np.histogram(u, 8, (-1, 3))[0] / COUNT, 1 / 8, atol=0.006)
    for normal in [(z - 2) / 3, h]:
        np.testing.assert_allclose(
            [np.mean(normal < x) for x in (-2, -1, 0, 1)], [0.0228, 0.1587, 0.5, 0.8413], atol=0.008
        )
    assert not b[::4].any()
    assert b[2::4].all()
    assert abs(b[1::2].mean() - 0.3) < 0.011
    assert_unrelated(u[1:], u[:-1])


def test_uniform_numbers_stay_below_high(tmp_path: Path) -> None:
    graph = f"""g () => (float16[] h, float[] f) {{
        h = RandomUniform<shape = [{COUNT}], dtype = 10>()
        f = RandomUniform<shape = [{COUNT}], low = 1048576.0, high = 1048577.0>() }}"""
    h, f = Compiled(tmp_path, graph).run()
    assert h.min() >= 0
    assert h.max() == np.nextafter(np.float16(1), np.float16(0))
    values, counts = np.unique(f, return_counts=True)
    np.testing.assert_array_equal(values, 2**20 + np.arange(8) / 8)
    np.testing.assert_allclose(counts / COUNT, 1 / 8, atol=0.006)


def test_multinomial(tmp_path: Path) -> None:
    model = Compiled(tmp_path, f"g (float[n, c] x) => (int32[] y) {{ y = Multinomial<sample_size = {COUNT}>(x) }}")
    chances = np.array([[0, 0.1, 0.6, 0.3, 0], [0.5, 0, 0, 0.25, 0.25]])
    with np.errstate(divide="ignore"):
        (y,) = model.run(x=(np.log(chances) + 1000).astype(np.float32))
    found = np.array([np.bincount(row, minlength=5) for row in y]) / COUNT
    np.testing.assert_allclose(found, chances, atol=0.008)
    assert not found[chances == 0].any()


def test_each_node_and_iteration_has_its_own_stream(tmp_path: Path) -> None:
    graph = """g (float[n] x, int64 trips) => (float[] a, float[] b, float[] c) {
        a = RandomUniformLike<seed = 1.0>(x)
        b = RandomUniformLike<seed = 1.0>(x)
        c = Loop<body = step (int64 i, bool go) => (bool on, float[] r) {
            on = Identity(go) r = RandomUniform<shape = [10000]>() }>(trips, "") }"""
    inputs = {"x": floats(10_000), "trips": np.array(3)}
    model = Compiled(tmp_path, graph)
    a, b, c = model.run(**inputs)
    np.testing.assert_array_equal(model.run(**inputs)[0], a)
    reseeded = Compiled(tmp_path, graph.replace("1.0", "2.0")).run(**inputs)[0]
    for pair in [(a, b), (a, reseeded), (c[0], c[1]), (c[1], c[2])]:
        assert_unrelated(*pair)


def test_dropout_in_training_and_out_of_it(tmp_path: Path) -> None:
    model = Compiled(tmp_path, "g (float[n] x, float r, bool t) => (float[] y, bool[] m) { y, m = Dropout(x, r, t) }")
    x, ratio = floats(COUNT), np.array(0.75, np.float32)
    model.check(x=x, r=ratio, t=np.array(False))
    y, mask = model.run(x=x, r=ratio, t=np.array(True))
    np.testing.assert_array_equal(y, x * mask * 4)
    assert abs(mask.mean() - 0.25) < 0.007
    with pytest.raises(RefusedError, match="node `y`: the ratio must be"):
        model.run(x=x, r=np.array(1, np.float32), t=np.array(True))
