"""One model for each rule and each part of the runtime, on every GPU, against ONNX Runtime."""

from pathlib import Path

import numpy as np
import pytest

from tests.gpu.gpus import Gpu
from tests.onnx.harness import RefusedError, floats, ints

ATTENTION = """
attention (float[b, n, 2, 24] q, float[b, m, 2, 24] k, float[b, m, 2, 20] v, float[b, 1, 1, m] mask)
    => (float[b, 2, n, 20] y) {
  heads_q = Transpose<perm = [0, 2, 1, 3]>(q)
  heads_k = Transpose<perm = [0, 2, 3, 1]>(k)
  heads_v = Transpose<perm = [0, 2, 1, 3]>(v)
  scores = MatMul(heads_q, heads_k)
  logits = Add(scores, mask)
  weights = Softmax(logits)
  y = MatMul(weights, heads_v)
}"""


def test_products_of_any_size(tmp_path: Path, gpu: Gpu) -> None:
    graph = """g (float[n, 70] x, float[1, 70] row, float[9, 2100] deep)
        => (float[n, 37] y, float[1, 37] z, float[9, 12] s) {
      sum = Gemm(x, w, bias)  y = Relu(sum)  z = MatMul(row, w)  s = MatMul(deep, tall) }"""
    model = gpu.compile(tmp_path, graph, {"w": floats(70, 37), "bias": floats(37), "tall": floats(2100, 12)})
    for rows in [0, 131]:
        model.check(x=floats(rows, 70), row=floats(1, 70), deep=floats(9, 2100))


def test_a_product_of_halves(tmp_path: Path, gpu: Gpu) -> None:
    model = gpu.compile(
        tmp_path, "g (float16[70, 136] a, float16[136, 88] b) => (float16[70, 88] y) { y = MatMul(a, b) }"
    )
    a, b = (np.round(floats(*shape, scale=3)).astype(np.float16) for shape in [(70, 136), (136, 88)])
    np.testing.assert_array_equal(model.run(a=a, b=b)[0], (a.astype(np.float64) @ b).astype(np.float16))


def test_convolutions_and_pools(tmp_path: Path, gpu: Gpu) -> None:
    graph = """g (float[2, 3, 19, 17] x) => (float[2, 24, 5, 4] y, float[2, 24, 1, 1] mean) {
      wide = Conv<pads = [1, 1, 1, 1]>(x, w, bias)
      active = Relu(wide)
      filtered = Conv<group = 16, pads = [1, 1, 1, 1], strides = [2, 2]>(active, taps)
      mixed = Conv<group = 2, pads = [1, 1, 1, 1]>(filtered, halves)
      y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(mixed)
      mean = GlobalAveragePool(mixed) }"""
    weights = {"w": floats(16, 3, 3, 3), "bias": floats(16), "taps": floats(16, 1, 3, 3), "halves": floats(24, 8, 3, 3)}
    gpu.compile(tmp_path, graph, weights).check(x=floats(2, 3, 19, 17))


def test_norms_reductions_and_transposes(tmp_path: Path, gpu: Gpu) -> None:
    graph = """g (float[n, 300] x, float[70001] long)
        => (float[n, 300] y, float[1, 300] peak, float[300, n] t, float[1] s) {
      normal = LayerNormalization(x, scale, shift)
      y = Softmax(normal)
      peak = ReduceMax(x, rows)
      t = Transpose(x)
      s = ReduceSumSquare(long) }"""
    model = gpu.compile(tmp_path, graph, {"scale": floats(300), "shift": floats(300, scale=2), "rows": ints(0)})
    model.check(x=floats(45, 300), long=floats(70001))


def test_attention_with_a_mask(tmp_path: Path, gpu: Gpu) -> None:
    model = gpu.compile(tmp_path, ATTENTION)
    for queries, keys in [(3, 5), (37, 150)]:
        mask = np.where(np.arange(keys) < keys - 2, 0, -np.inf).astype(np.float32) * np.ones((2, 1, 1, 1), np.float32)
        model.check(q=floats(2, queries, 2, 24), k=floats(2, keys, 2, 24), v=floats(2, keys, 2, 20), mask=mask)


def test_a_bad_index_is_an_error(tmp_path: Path, gpu: Gpu) -> None:
    model = gpu.compile(tmp_path, "g (int64[4] i) => (float[4, 6] y) { y = Gather(table, i) }", {"table": floats(5, 6)})
    model.check(i=ints(4, 0, -5, 2))
    with pytest.raises(RefusedError, match="77"):
        model.run(i=ints(4, 0, 77, 2))


def test_too_many_arguments_are_packed(tmp_path: Path, gpu: Gpu) -> None:
    inputs = {f"x{i}": floats(i + 1, 3) for i in range(7)}
    declared = ", ".join(f"float[n{i}, 3] {name}" for i, name in enumerate(inputs))
    graph = f"g ({declared}) => (float[all, 3] y) {{ y = Concat<axis = 0>({', '.join(inputs)}) }}"
    gpu.compile(tmp_path, graph, more="-max_function_args=2").check(**inputs)


def test_control_flow_and_shapes_that_depend_on_data(tmp_path: Path, gpu: Gpu) -> None:
    graph = """g (float[6] x, int64 count) => (float[6] y, int64[1, k] places) {
      y = Loop(count, yes, x) <body = step (int64 i, bool go, float[6] was) => (bool more, float[6] is) {
        is = Mul(was, x)  total = ReduceSum<keepdims = 0>(is)  more = Less(total, limit) }>
      positive = Relu(y)
      places = NonZero(positive) }"""
    model = gpu.compile(tmp_path, graph, {"limit": np.array(50, np.float32), "yes": np.array(True)})
    model.check(x=np.array([2, -1, 0, 1.5, -2, 1], np.float32), count=np.array(20))


def test_names_stay_inert(tmp_path: Path, gpu: Gpu) -> None:
    graph = """g (float[3] kernel, float[3] gl_Position) => (float[3] shared) { shared = Add(kernel, gl_Position) }"""
    gpu.compile(tmp_path, graph).check(kernel=floats(3), gl_Position=floats(3, scale=2))


def test_a_product_is_rounded_before_it_is_subtracted_from(tmp_path: Path, gpu: Gpu) -> None:
    graph = "g (float[8, 9] x) => (float[8, 9] y) { scaled = Mul(x, scale)  y = Softmax(scaled) }"
    gpu.compile(tmp_path, graph, {"scale": np.array(0.3, np.float32)}).check(x=floats(8, 9, scale=1e11))
