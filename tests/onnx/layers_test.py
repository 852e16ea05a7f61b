"""Layers large enough for Winograd's algorithm and for bands, against ONNX Runtime."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.onnx.harness import KILN, TARGETS, Compiled, RefusedError, floats, kiln

ON_TARGETS = pytest.mark.parametrize("target", TARGETS)


def calls_of(model: Compiled) -> list[dict]:
    command = [KILN, "run", model.folder / "model.so", "--inputs", model.folder / "in.npz", "--profile", "--json"]
    report = json.loads(subprocess.run([*command, "--repeat", "1"], capture_output=True, check=True).stdout)
    return report["calls"]


def kernels_of(model: Compiled) -> list[str]:
    return [call["kernel"] for call in calls_of(model)]


def uses_winograd(model: Compiled) -> bool:
    return any("winograd" in kernel for kernel in kernels_of(model))


def declared(shape: tuple[object, ...]) -> str:
    return f"float[{','.join(map(str, shape))}]"


def convolution(
    folder: Path, shape: tuple[object, ...], w: np.ndarray, attributes: str, target: str = "llvm"
) -> Compiled:
    graph = f"g ({declared(shape)} x) => (float y) {{ c = Conv<{attributes}>(x, w, b) y = LeakyRelu(c) }}"
    result = declared(("?",) * len(shape))
    return Compiled(folder, graph.replace("float y", f"{result} y"), {"w": w, "b": floats(len(w))}, target=target)


@ON_TARGETS
@pytest.mark.parametrize(
    ("data", "weights", "pads"),
    [
        ((1, 32, 56, 56), (48, 32, 3, 3), [1, 1, 1, 1]),
        ((2, 35, 23, 41), (51, 35, 3, 3), [0, 2, 1, 0]),
        ((1, 40, 30, 9), (40, 40, 3, 3), [5, 4, 6, 7]),
        ((1, 128, 10, 10), (128, 128, 3, 3), [1, 1, 1, 1]),
        ((1, 32, 19, 22), (32, 32, 5, 5), [2, 2, 2, 2]),
        ((3, 64, 11, 30), (64, 64, 1, 3), [0, 1, 0, 1]),
        ((1, 48, 21, 20), (48, 48, 5, 3), [1, 1, 2, 0]),
        ((2, 80, 301), (96, 80, 3), [1, 1]),
    ],
)
def test_winograd(tmp_path, target, data, weights, pads):
    model = convolution(tmp_path, data, floats(*weights, scale=0.1), f"pads = {pads}", target)
    model.check(x=floats(*data))
    assert uses_winograd(model)


@ON_TARGETS
def test_winograd_on_symbolic_sizes(tmp_path, target):
    model = convolution(tmp_path, ("n", 32, "h", "w"), floats(40, 32, 3, 3), "pads = [1, 1, 1, 1]", target)
    for n, h, w in [(1, 1, 1), (3, 6, 7), (1, 61, 4), (2, 18, 45)]:
        model.check(x=floats(n, 32, h, w))
    assert uses_winograd(model)


@pytest.mark.parametrize("shape", [(1, 32, "h", "w"), ("n", 32, "h", "w"), (1, 32, 300, 300)])
def test_winograd_on_a_large_image_needs_no_large_workspace(tmp_path, shape):
    model = convolution(tmp_path, shape, floats(32, 32, 3, 3), "pads = [1, 1, 1, 1]")
    model.check(x=floats(1, 32, 300, 300))
    kiln("compile", tmp_path / "model.onnx", "--dump-code", "tir", "-o", tmp_path / "model.so")
    assert "workspace" not in (tmp_path / "model.so.tir").read_text()


def test_shared_weights_are_transformed_once(tmp_path):
    layers = " ".join(f"x{i + 1} = Conv<pads = [1, 1, 1, 1]>(x{i}, w)" for i in range(32))
    graph = f"g (float[1,128,16,16] x0) => (float[1,128,16,16] x32) {{ {layers} }}"
    model = Compiled(tmp_path, graph, {"w": floats(128, 128, 3, 3, scale=0.03)})
    model.run(x0=floats(1, 128, 16, 16))
    assert uses_winograd(model)
    assert not any("weights" in kernel for kernel in kernels_of(model))


def test_a_designed_filter_stays_exact(tmp_path):
    edges = np.tile(np.array([[1, 0, -1], [2, 0, -2], [1, 0, -1]], np.float32), (32, 32, 1, 1))
    graph = "g (float[1,32,40,40] x) => (float[1,32,38,38] y) { y = Conv(x, w) }"
    (y,) = Compiled(tmp_path, graph, {"w": edges}).run(x=np.full((1, 32, 40, 40), 3, np.float32))
    assert not y.any()


def test_strict_math_keeps_a_nan_within_its_windows(tmp_path):
    model = convolution(tmp_path, (1, 32, 40, 40), floats(32, 32, 3, 3), "pads = [1, 1, 1, 1]")
    x = floats(1, 32, 40, 40)
    x[0, 5, 17, 22] = np.nan
    assert np.isnan(model.run(x=x)[0][0, :, 16:19, 21:24]).all()
    with pytest.raises(RefusedError, match="after use-winograd, and --strict-math avoids it"):
        kiln("compare", tmp_path / "model.onnx", "--inputs", tmp_path / "in.npz")
    kiln("compile", tmp_path / "model.onnx", "--strict-math", "-o", tmp_path / "model.so")
    model.check(x=x)


@ON_TARGETS
@pytest.mark.parametrize(("channels", "kernel", "stride", "pad"), [(3, 7, 2, 3), (3, 4, 4, 0), (4, 3, 1, 1)])
def test_an_image_is_read_as_it_lies(tmp_path, target, channels, kernel, stride, pad):
    shape = (2, channels, 52, 44)
    attributes = f"strides = [{stride}, {stride}], pads = {[pad] * 4}"
    model = convolution(tmp_path, shape, floats(24, channels, kernel, kernel), attributes, target)
    model.check(x=floats(*shape))
    assert [kernel for kernel in kernels_of(model) if kernel.startswith("transpose_conv")]


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((2, 19, 20, 23), "kernel_shape = [13, 13], pads = [6, 6, 6, 6]"),
        ((1, 8, 31, 30), "kernel_shape = [9, 7], pads = [1, 3, 4, 0], strides = [2, 1], ceil_mode = 1"),
        ((1, 5, 9, 14, 8), "kernel_shape = [3, 3, 3], pads = [1, 0, 1, 1, 0, 0], dilations = [1, 2, 1]"),
    ],
)
def test_a_large_window_of_maxima(tmp_path, shape, attributes):
    result = declared(("?",) * len(shape))
    Compiled(tmp_path, f"g ({declared(shape)} x) => ({result} y) {{ y = MaxPool<{attributes}>(x) }}").check(
        x=floats(*shape)
    )


ATTENTION = """g (float[{n},{q},3,24] q, float[{n},{k},3,24] k, float[{n},{k},3,40] v, float[{n},1,{q},{k}] mask)
    => (float[{n},{q},3,40] y) {{
  qs = Transpose<perm = [0, 2, 1, 3]>(q)
  ks = Transpose<perm = [0, 2, 3, 1]>(k)
  vs = Transpose<perm = [0, 2, 1, 3]>(v)
  scores = MatMul(qs, ks)
  masked = Add(scores, mask)
  weights = Softmax(masked)
  mixed = MatMul(weights, vs)
  y = Transpose<perm = [0, 2, 1, 3]>(mixed)
}}"""


def check_attention(model: Compiled, n: int, q: int, k: int) -> None:
    mask = np.where(np.arange(k) <= np.arange(q)[:, None], 0, -np.inf).astype(np.float32)
    queries, keys = floats(n, q, 3, 24, scale=0.3), floats(n, k, 3, 24)
    model.check(q=queries, k=keys, v=floats(n, k, 3, 40), mask=np.tile(mask, (n, 1, 1, 1)))


@ON_TARGETS
@pytest.mark.parametrize(("n", "q", "k"), [(1, 701, 530), (2, 49, 49), (1, 1, 900)])
def test_attention_is_one_kernel(tmp_path, target, n, q, k):
    model = Compiled(tmp_path, ATTENTION.format(n=n, q=q, k=k), target=target)
    check_attention(model, n, q, k)
    assert len(kernels_of(model)) == 1


@ON_TARGETS
def test_attention_on_symbolic_sizes(tmp_path, target):
    model = Compiled(tmp_path, ATTENTION.format(n="n", q="queries", k="keys"), target=target)
    for sizes in [(1, 1, 1), (2, 37, 37), (1, 613, 70), (3, 2, 333)]:
        check_attention(model, *sizes)


def inverted_residual(folder: Path, shape: tuple[object, ...], kernel: int, stride: int, target: str) -> Compiled:
    graph = f"""g ({declared(shape)} x) => (float[?,?,?,?] y) {{
      expanded = Conv(x, up, bias)
      active = Relu(expanded)
      filtered = Conv<group = 72, pads = {[kernel // 2] * 4}, strides = [{stride}, {stride}]>(active, taps, bias)
      gated = HardSwish(filtered)
      y = Conv(gated, down)
    }}"""
    weights = {"up": floats(72, 12, 1, 1), "taps": floats(72, 1, kernel, kernel), "down": floats(20, 72, 1, 1)}
    return Compiled(folder, graph, {**weights, "bias": floats(72)}, target=target)


@ON_TARGETS
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 2)])
def test_inverted_residual(tmp_path, target, kernel, stride):
    inverted_residual(tmp_path, (2, 12, 83, 61), kernel, stride, target).check(x=floats(2, 12, 83, 61))
    model = inverted_residual(tmp_path, ("n", 12, "h", "w"), kernel, stride, target)
    for n, h, w in [(1, 1, 1), (2, 9, 50), (1, 130, 17)]:
        model.check(x=floats(n, 12, h, w))


def test_a_gelu_spelt_out_in_float16_is_one_step_that_names_all_its_nodes(tmp_path):
    graph = """g (float16[3] x) => (float16[3] y) {
        [scale] scaled = Div(x, root)
        [erf] curve = Erf(scaled)
        [shift] gate = Add(curve, one)
        [gate] twice = Mul(x, gate)
        [halve] y = Mul(twice, half)
    }"""
    scalars = {"root": 2**0.5, "one": 1, "half": 0.5}
    model = Compiled(tmp_path, graph, {name: np.array(value, np.float16) for name, value in scalars.items()})
    (y,) = model.run(x=np.array([-3, 1, 40000], np.float16))
    np.testing.assert_allclose(y, [-0.00404969, 0.841345, 40000], rtol=1e-3)  # By math.erf.
    (call,) = calls_of(model)
    assert (call["kernel"], call["nodes"]) == ("gelu", ["scale", "erf", "shift", "gate", "halve"])


def test_results_do_not_depend_on_the_threads(tmp_path):
    model = inverted_residual(tmp_path, (2, 12, 83, 61), 3, 1, "llvm")
    (expected,) = model.run(x=floats(2, 12, 83, 61))
    for threads in [1, 3, 7]:
        files = ["--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npy"]
        kiln("run", tmp_path / "model.so", *files, "--threads", threads)
        np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize(
    "target", ["llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a76", "llvm -mcpu=haswell", "llvm -mcpu=skylake-avx512"]
)
@pytest.mark.parametrize(("m", "n", "k"), [(1024, 1024, 1024), (512, 3072, 768), (197, 384, 1536)])
def test_the_inner_loop_of_a_matmul_does_not_spill(tmp_path, target, m, n, k):
    Compiled(tmp_path, f"g (float[{m},{k}] x) => (float[{m},{n}] y) {{ y = MatMul(x, w) }}", {"w": floats(k, n)})
    kiln("compile", tmp_path / "model.onnx", "--target", target, "--dump-code", "asm", "-o", tmp_path / "cross.so")
    assembly = tmp_path / "cross.so.asm"
    loops = re.findall(r"^(\.LBB\w+):((?:(?!^\.LBB).)*?\s\1)$", assembly.read_text(), re.MULTILINE | re.DOTALL)
    products = [body for _, body in loops if re.search(r"fmla|vfmadd", body)]
    assert products
    assert not any(re.search(r"Spill|Reload", body) for body in products)
