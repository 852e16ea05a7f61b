"""ONNX Runtime's norms, activations and fused layers. Those that it runs only on GPUs are held against NumPy."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.onnx.harness import Compiled, RefusedError, floats

NORM = {"gamma": 1 + floats(21, scale=0.2), "beta": floats(21), "bias": floats(21)[::-1].copy()}


def test_layer_norms(tmp_path: Path) -> None:
    graph = """g (float[b, n, 21] x, float[b, n, 21] skip, float[n, 21] shared)
        => (float[b, n, 21] y0, float[b, n, 21] sum0, float[b, n, 21] y1, float[b, n, 21] y2, float[b, n, 21] sum2,
            float[b, n, 21] y3, float[b, n, 1] inverse, float[b, n, 21] y4) {
        y0, "", "", sum0 = com.microsoft.SkipLayerNormalization<epsilon = 0.1>(x, skip, gamma, beta, bias)
        y1 = com.microsoft.SkipLayerNormalization(x, shared, gamma)
        y2, "", "", sum2 = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, skip, gamma, bias)
        y3, inverse = SimplifiedLayerNormalization<axis = -1, epsilon = 0.1>(x, gamma)
        y4 = LayerNormalization<axis = -1, epsilon = 0.1>(x, gamma, beta)
    }"""
    model = Compiled(tmp_path, graph, NORM, opset=14)
    for b, n in [(1, 1), (3, 5)]:
        model.check(x=floats(b, n, 21), skip=floats(b, n, 21) ** 2, shared=floats(n, 21))


def test_embeddings(tmp_path: Path) -> None:
    graph = """g (int32[b, n] ids, int32[b, n] segments, int32[b, n] mask, int32[1, n] positions)
        => (float[b, n, 21] y, int32[b] lengths, float[b, n, 21] z, int32[b] zeros, float[b, n, 21] sum) {
        y, lengths = com.microsoft.EmbedLayerNormalization(ids, segments, words, places, kinds, gamma, beta, mask)
        z, zeros, sum = com.microsoft.EmbedLayerNormalization<epsilon = 0.1>
            (ids, "", words, places, "", gamma, beta, "", positions)
    }"""
    model = Compiled(tmp_path, graph, NORM | {"words": floats(30, 21), "places": floats(9, 21), "kinds": floats(2, 21)})
    ids = np.arange(14, dtype=np.int32).reshape(2, 7) * 2
    inputs = {"segments": ids // 14, "mask": (ids < 20).astype(np.int32), "positions": ids[:1] % 9}
    model.check(ids=ids, **inputs)
    with pytest.raises(RefusedError, match=r"node `.`.* a token is -1"):
        model.run(ids=ids - 1, **inputs)


def test_gelus(tmp_path: Path) -> None:
    graph = """g (float[n, 21] x) => (float[n, 21] a, float[n, 21] b, float[n, 21] c, float[n, 21] d, float[n, 21] e) {
        a = com.microsoft.Gelu(x)
        b = com.microsoft.BiasGelu(x, bias)
        c = com.microsoft.FastGelu(x)
        d = com.microsoft.FastGelu(x, bias)
        e = com.microsoft.QuickGelu<alpha = 1.3>(x)
    }"""
    Compiled(tmp_path, graph, {"bias": NORM["bias"]}).check(x=floats(5, 21, scale=2))


def test_a_block_in_half_precision_only_rounds(tmp_path: Path) -> None:
    graph = """g (int32[2, 7] ids) => (ELEMENT[2, 7, 21] y) {
        x, lengths = com.microsoft.EmbedLayerNormalization(ids, "", table, table, "", gamma, beta, mask)
        attended = com.microsoft.Attention<num_heads = 3, unidirectional = 1>(x, w, c, lengths)
        normal = com.microsoft.SkipLayerNormalization(attended, x, gamma, beta, bias)
        active = com.microsoft.FastGelu(normal, bias)
        y = com.microsoft.SkipSimplifiedLayerNormalization(active, normal, gamma)
    }"""
    weights = NORM | {"table": floats(14, 21), "w": floats(21, 63, scale=0.2), "c": floats(63)}
    ids = np.arange(14, dtype=np.int32).reshape(2, 7)

    def compiled(element: str, dtype: type) -> Compiled:
        typed = {name: value.astype(dtype) for name, value in weights.items()} | {"mask": (ids < 11).astype(np.int32)}
        return Compiled(tmp_path, graph.replace("ELEMENT", element), typed)

    single = compiled("float", np.float32)
    single.check(ids=ids)
    [expected], [rounded] = single.run(ids=ids), compiled("float16", np.float16).run(ids=ids)
    np.testing.assert_allclose(rounded, expected, atol=1e-2)


def test_fused_products(tmp_path: Path) -> None:
    graph = """g (float[2, 3, 5, 4] a, float[5, 2, 3, 7] b, float[7, 4] m, float[4] v)
        => (float[2, 3, 5, 7] y0, float[2, 3, 4, 7] y1, float[7] y2, float[7, 7] y3, float[4, 4] y4, float[7, 7] y5) {
        y0 = com.microsoft.FusedMatMul<alpha = 0.5, transB = 1>(a, m)
        y1 = com.microsoft.FusedMatMul<transA = 1, transBatchB = 1>(a, b)
        y2 = com.microsoft.FusedMatMul<transB = 1>(m, v)
        y3 = com.microsoft.FusedGemm<transB = 1, activation = "Tanh">(m, m)
        y4 = com.microsoft.FusedGemm<transA = 1, beta = 2.0, activation = "LeakyRelu", activation_alpha = 0.3>(m, m, v)
        y5 = com.microsoft.FusedGemm
            <transB = 1, activation = "HardSigmoid", activation_alpha = 0.1, activation_beta = 0.4>(m, m)
    }"""
    Compiled(tmp_path, graph).check(a=floats(2, 3, 5, 4), b=floats(5, 2, 3, 7), m=floats(7, 4), v=floats(4))


def test_a_product_with_a_gelu(tmp_path: Path) -> None:
    graph = """g (float[2, n, 7] x, float[7, 21] v) => (float[2, n, 21] y0, float[2, n, 21] y1) {
        y0 = com.microsoft.GemmFastGelu(x, w, bias)
        y1 = com.microsoft.GemmFastGelu(x, v)
    }"""
    x, w, v = floats(2, 5, 7), floats(7, 21), floats(21, 7).T.copy()
    sums = [x.astype(np.float64) @ w + NORM["bias"], x.astype(np.float64) @ v]
    expected = [s / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (s + 0.044715 * s**3))) for s in sums]
    model = Compiled(tmp_path, graph, {"w": w, "bias": NORM["bias"]})
    model.expect({"x": x, "v": v}, [y.astype(np.float32) for y in expected])


def test_products_of_transposes(tmp_path: Path) -> None:
    graph = """g (float[2, n, 4] a, float[2, n, 7] b, float[7, 4] m)
        => (float[2, 4, 7] y0, float[2, n, 7] y1, float[2, 4, n] y2, float[2, n, 4] y3) {
        y0 = com.microsoft.TransposeMatMul<transA = 1>(a, b)
        y1 = com.microsoft.TransposeMatMul<transB = 1, alpha = 0.5>(a, m)
        y2 = com.microsoft.TransposeMatMul<transA = 1, transB = 1, alpha = -2.0>(m, b)
        y3 = com.microsoft.TransposeMatMul(b, m)
    }"""
    Compiled(tmp_path, graph).check(a=floats(2, 5, 4), b=floats(2, 5, 7), m=floats(7, 4))


def test_fused_convolutions(tmp_path: Path) -> None:
    graph = """g (float[1, 4, 7, 6] x, float[1, 6, 7, 6] z) => (float[1, 6, 7, 6] y0, float[1, 6, 3, 2] y1) {
        y0 = com.microsoft.FusedConv<pads = [1, 1, 1, 1], activation = "Relu">(x, w, c, z)
        y1 = com.microsoft.FusedConv<strides = [2, 2], activation = "Clip", activation_params = [-1.0, 2.0]>(x, w)
    }"""
    model = Compiled(tmp_path, graph, {"w": floats(6, 4, 3, 3), "c": floats(6)})
    model.check(x=floats(1, 4, 7, 6), z=floats(1, 6, 7, 6))


def test_layers_of_diffusion_models(tmp_path: Path) -> None:
    graph = """g (float[b, h, 5, 6] x, float[b, 6] skip, float[b, h, 6] t)
        => (float[b, h, 5, 6] normal, float[b, h, 5, 6] skipped, float[b, h, 5, 6] sum, float[b, ?, 4, 4] convolved,
            float[b, h, 3] gated, float[b, h, 6] added) {
        normal = com.microsoft.GroupNorm<groups = 2, activation = 1>(x, gamma, beta)
        skipped, sum = com.microsoft.SkipGroupNorm<groups = 3, activation = 0>(x, gamma, beta, skip, bias)
        convolved = com.microsoft.NhwcConv<kernel_shape = [3, 2]>(x, w)
        gated = com.microsoft.BiasSplitGelu(t, bias)
        added = com.microsoft.BiasAdd(t, bias, t)
    }"""
    weights = {name: value[:6] for name, value in NORM.items()} | {"w": floats(4, 3, 2, 6)}
    x, skip, t = floats(2, 7, 5, 6), floats(2, 6), floats(2, 7, 6)

    def group_norm(images: np.ndarray, groups: int) -> np.ndarray:
        grouped = images.reshape(2, -1, groups, 6 // groups)
        normal = (grouped - grouped.mean((1, 3), keepdims=True)) / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)
        return np.asarray(normal.reshape(images.shape) * weights["gamma"] + weights["beta"])

    total = x + skip[:, None, None] + weights["bias"]
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 2), axis=(1, 2))
    value, gate = np.split(t + weights["bias"], 2, axis=-1)
    expected = [
        group_norm(x, 2) / (1 + np.exp(-group_norm(x, 2))),
        group_norm(total, 3),
        total,
        np.einsum("bhwcij,oijc->bhwo", windows, weights["w"]),
        value * gate * (1 + np.vectorize(math.erf)(gate / math.sqrt(2))) / 2,
        2 * t + weights["bias"],
    ]
    for got, want in zip(Compiled(tmp_path, graph, weights).run(x=x, skip=skip, t=t), expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)
