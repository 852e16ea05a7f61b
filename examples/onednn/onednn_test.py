"""Models give ONNX Runtime's results, and oneDNN's own log says which of their operators it ran."""

import collections
import dataclasses
import os
import pathlib
import subprocess
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

COMPILE = "examples/onednn/compiler/compile"
RUN = "examples/onednn/runtime/run"


@dataclasses.dataclass
class Event:
    action: str  # `create` or `exec`.
    primitive: str
    line: str


def make_model(path: pathlib.Path, graph: str, weights: dict[str, list[int]]) -> None:
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {graph}')
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        values = np.abs(values) + 0.5 if name == "variance" else values
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    onnx.save(model, path)


def check(folder: pathlib.Path, graph: str, weights: dict[str, list[int]], shapes: list[Any]) -> list[Event]:
    """Compares one session's results for inputs of those shapes, and returns what oneDNN did."""
    model, artifact = folder / "model.onnx", folder / "model.so"
    make_model(model, graph, weights)
    subprocess.run([COMPILE, model, artifact], check=True)
    random = np.random.default_rng(1)
    inputs = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    command = [RUN, str(artifact)]
    for i, x in enumerate(inputs):
        x.tofile(folder / f"x{i}")
        command += [",".join(map(str, x.shape)), str(folder / f"x{i}"), str(folder / f"y{i}")]
    log = subprocess.check_output(command, env=os.environ | {"ONEDNN_VERBOSE": "profile"}, text=True)

    reference = onnxruntime.InferenceSession(model)
    for i, x in enumerate(inputs):
        expected = np.concatenate([y.ravel() for y in reference.run(None, {"x": x})]) if x.size else []
        np.testing.assert_allclose(np.fromfile(folder / f"y{i}", np.float32), expected, rtol=1e-4, atol=1e-4)
    rows = [(line.split(","), line) for line in log.splitlines() if ",cpu," in line and ",info," not in line]
    return [Event(row[3].split(":")[0], row[5], line) for row, line in rows]


def count(events: list[Event], action: str) -> collections.Counter[str]:
    return collections.Counter(event.primitive for event in events if event.action == action)


def layers(events: list[Event]) -> list[str]:
    """Returns such as `matmul+bias+relu` for each run of a primitive, but for reorders."""
    parts = {
        "bia:f32": "+bias",
        "eltwise_relu": "+relu",
        "eltwise_gelu_erf": "+gelu",
        "eltwise_gelu_tanh": "+gelu_tanh",
    }
    runs = [event for event in events if event.action == "exec" and event.primitive != "reorder"]
    return [run.primitive + "".join(name for text, name in parts.items() if text in run.line) for run in runs]


NETWORK = """network (float[n, 3, h, w] x) => (float[n, 10] y) {
    stem = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, stem_w)
    normal = BatchNormalization(stem, scale, shift, mean, variance)
    a = Relu(normal)
    grouped = Conv<group = 4, strides = [2, 1], dilations = [1, 2], pads = [0, 2, 1, 1]>(a, grouped_w, grouped_b)
    b = Gelu(grouped)
    first = Conv<pads = [1, 1, 1, 1]>(b, first_w)
    second = Conv<pads = [1, 1, 1, 1]>(first, second_w)
    sum = Add(second, b)
    depthwise = Conv<group = 16, pads = [1, 1, 1, 1]>(sum, depthwise_w, depthwise_b)
    unsupported = ConvTranspose<strides = [2, 2]>(depthwise, transposed_w)
    pooled = GlobalAveragePool(unsupported)
    flat = Flatten(pooled)
    hidden = Gemm<transB = 1>(flat, hidden_w, hidden_b)
    c = Gelu<approximate = "tanh">(hidden)
    y = MatMul(c, head_w)
}"""
NETWORK_WEIGHTS = {
    **{name: [8] for name in ["scale", "shift", "mean", "variance"]},
    "stem_w": [8, 3, 3, 3],
    "grouped_w": [16, 2, 3, 3],
    "grouped_b": [16],
    "first_w": [16, 16, 3, 3],
    "second_w": [16, 16, 3, 3],
    "depthwise_w": [16, 1, 3, 3],
    "depthwise_b": [16],
    "transposed_w": [16, 12, 2, 2],
    "hidden_w": [20, 12],
    "hidden_b": [20],
    "head_w": [20, 10],
}


def test_a_network_runs_at_any_size(tmp_path: pathlib.Path) -> None:
    events = check(tmp_path, NETWORK, NETWORK_WEIGHTS, [(1, 3, 32, 32), (5, 3, 17, 22), (0, 3, 16, 16)])
    convolutions = ["convolution+bias+relu", "convolution+bias+gelu", "convolution", "convolution", "convolution+bias"]
    assert layers(events) == 2 * [*convolutions, "matmul+bias+gelu_tanh", "matmul"]


def test_primitives_and_weights_are_prepared_once(tmp_path: pathlib.Path) -> None:
    shapes = [(1, 3, 32, 32), (2, 3, 32, 32)]
    first = check(tmp_path, NETWORK, NETWORK_WEIGHTS, shapes[:1])
    once = check(tmp_path, NETWORK, NETWORK_WEIGHTS, shapes)
    thrice = check(tmp_path, NETWORK, NETWORK_WEIGHTS, 3 * shapes)
    assert count(thrice, "create") == count(once, "create")
    assert count(thrice, "exec")["reorder"] == count(once, "exec")["reorder"]
    assert 0 < count(once, "exec")["reorder"] < 2 * count(first, "exec")["reorder"], "shapes share their weights"


def test_more_shapes_than_a_layer_keeps(tmp_path: pathlib.Path) -> None:
    graph = "g (float[n, 8] x) => (float[n, 5] y) { y = MatMul(x, w) }"
    assert len(layers(check(tmp_path, graph, {"w": [8, 5]}, [(n % 70 + 1, 8) for n in range(80)]))) == 80


CASES = {
    "one axis": ("y = Conv<strides = [3], pads = [2, 0]>(x, w, b)", (2, 4, 19), [6, 4, 5], [6], ["convolution+bias"]),
    "three axes": ("y = Conv<group = 2>(x, w, b)", (2, 4, 5, 6, 7), [6, 2, 2, 3, 1], [6], ["convolution+bias"]),
    "one channel": ("y = Conv(x, w, b)", (2, 4, 5, 6), [1, 4, 3, 3], [1], ["convolution"]),
    "windows of padding": ("y = Conv<pads = [2, 2, 2, 2]>(x, w, b)", (2, 4, 5, 6), [3, 4, 1, 1], [3], []),
    "batched rows": ("p = MatMul(x, w) s = Add(b, p) y = Relu(s)", (2, 3, 8), [8, 5], [5], ["matmul+bias+relu"]),
    "a vector": ("p = MatMul(x, w) y = Add(p, b)", (8,), [8, 5], [1, 1, 5], ["matmul+bias"]),
    "a bias for each row": ("p = MatMul(x, w) y = Add(p, b)", (2, 5, 8), [8, 5], [5, 1], ["matmul"]),
    "a residual": ("p = MatMul(x, w) s = Add(p, x) y = Relu(s)", (3, 8), [8, 8], [1], ["matmul"]),
    "a doubled product": ("p = MatMul(x, w) s = Add(p, p) y = Relu(s)", (3, 8), [8, 8], [1], ["matmul"]),
    "batched weights": ("y = MatMul(x, w)", (2, 3, 8), [2, 8, 5], [1], []),
    "weights from data": ("t = Transpose(x) y = MatMul(x, t)", (3, 8), [1], [1], []),
    "float64": (
        "d = Cast<to = 11>(x) v = Cast<to = 11>(w) p = MatMul(d, v) y = Cast<to = 1>(p)",
        (3, 8),
        [8, 5],
        [1],
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_takes_what_it_can(tmp_path: pathlib.Path, name: str) -> None:
    body, shape, weights, bias, expected = CASES[name]
    graph = f"g (float{list(shape)} x) => (y) {{ {body} }}"
    assert layers(check(tmp_path, graph, {"w": weights, "b": bias}, [shape])) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("other:v1 matmul no_bias identity", "no function of the oneDNN back end"),
        ("onednn:v2 matmul no_bias identity", "cannot read the code"),
        ("onednn:v1 matmul bias identity", "takes float32 data"),
        ("onednn:v1 matmul no_bias identity", "could not create a primitive descriptor"),
    ],
)
def test_a_bad_call_is_an_error(tmp_path: pathlib.Path, name: str, message: str) -> None:
    (tmp_path / "model.py").write_text(f"""
@R.function
def main(x: R.Tensor((2, 3), "float32")):
    y = R.call_dps_packed("{name}", (x, x), R.Tensor((2, 3), "float32"))
    return y
""")
    np.zeros(6, np.float32).tofile(tmp_path / "x")
    subprocess.run([COMPILE, tmp_path / "model.py", tmp_path / "model.so"], check=True)
    command = [RUN, tmp_path / "model.so", "2,3", tmp_path / "x", tmp_path / "y"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: `{name}`: ")
    assert message in done.stderr
