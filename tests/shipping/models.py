"""Small models of the families that people deploy, and what ONNX Runtime makes of them."""

import pathlib

import numpy as np
import onnx
import onnx.parser
import onnxruntime

Arrays = dict[str, np.ndarray]

VISION = """
vision (float[1, 3, h, h] image) => (float[1, 10] scores)
<float low = {0}, float high = {6}> {
    a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(image, stem)
    b = Clip(a, low, high)
    c = Conv(b, expand)
    d = Conv<group = 72, pads = [1, 1, 1, 1]>(c, depthwise)
    e = HardSwish(d)
    f = Conv(e, project)
    g = Add(f, b)
    i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(g)
    j = Conv<pads = [1, 1, 1, 1]>(i, dense)
    k = GlobalAveragePool(j)
    l = Flatten(k)
    scores = Gemm(l, head, bias)
}"""
VISION_WEIGHTS = {
    "stem": (24, 3, 3, 3),
    "expand": (72, 24, 1, 1),
    "depthwise": (72, 1, 3, 3),
    "project": (24, 72, 1, 1),
    "dense": (40, 24, 3, 3),
    "head": (40, 10),
    "bias": (10,),
}

TEXT = """
text (int64[b, n] input_ids, int64[b, n] attention_mask) => (float[b, n, 48] states)
<int64[1] axis = {1}, float large = {-10000}> {
    x = Gather(table, input_ids)
    q = MatMul(x, query)
    k = MatMul(x, key)
    t = Transpose<perm = [0, 2, 1]>(k)
    s = MatMul(q, t)
    m = Cast<to = 9>(attention_mask)
    u = Unsqueeze(m, axis)
    w = Where(u, s, large)
    p = Softmax(w)
    a = MatMul(p, x)
    h = MatMul(a, up)
    g = Gelu(h)
    d = MatMul(g, down)
    r = Add(d, x)
    states = LayerNormalization(r, gain)
}"""
TEXT_WEIGHTS = {
    "table": (100, 48),
    "query": (48, 48),
    "key": (48, 48),
    "up": (48, 200),
    "down": (200, 48),
    "gain": (48,),
}


def save(path: pathlib.Path, graph: str, weights: dict[str, tuple[int, ...]], seed: int = 0) -> pathlib.Path:
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]>' + graph)
    random = np.random.default_rng(seed)
    for name, shape in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(0, 0.2, shape).astype("f"), name))
    onnx.save(model, path)
    return path


def vision(folder: pathlib.Path, side: int = 44) -> tuple[pathlib.Path, Arrays]:
    model = save(folder / "vision.onnx", VISION.replace("h, h", f"{side}, {side}"), VISION_WEIGHTS)
    return model, {"image": np.random.default_rng(1).normal(size=(1, 3, side, side)).astype("f")}


def text(folder: pathlib.Path) -> tuple[pathlib.Path, Arrays]:
    ids = np.random.default_rng(1).integers(100, size=(2, 19))
    return save(folder / "text.onnx", TEXT, TEXT_WEIGHTS), {"input_ids": ids, "attention_mask": ids % 5 // 3}


def reference(model: pathlib.Path, inputs: Arrays) -> np.ndarray:
    return onnxruntime.InferenceSession(model).run(None, inputs)[0]


def check(actual: np.ndarray, expected: np.ndarray) -> float:
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    assert error <= 1e-4
    return error
