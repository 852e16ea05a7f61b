"""Small ONNX models for the tests of the package."""

from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def from_text(graph: str, opset: int = 21, **weights: Any) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{graph}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def random(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def dense(seed: int = 0) -> onnx.ModelProto:
    return from_text(
        """dense (float[n, 16] x) => (float[n, 24] y, int64[n] best) {
            product = MatMul(x, w)
            shifted = Add(product, b)
            y = Relu(shifted)
            best = ArgMax<axis = 1, keepdims = 0>(y)
        }""",
        w=random(16, 24, seed=seed),
        b=random(24, seed=seed),
    )


def expected_dense(x: Any, seed: int = 0) -> Any:
    return np.maximum(x @ random(16, 24, seed=seed) + random(24, seed=seed), 0)


def long_chain(length: int) -> onnx.ModelProto:
    """Takes seconds to compile, since no two of its kernels are alike."""
    nodes = "\n".join(f"p{i} = Pad(x{i}, pads) x{i + 1} = Softmax(p{i})" for i in range(length))
    return from_text(f"chain (float[8, 8] x0) => (float[?, ?] x{length}) {{ {nodes} }}", pads=np.array([0, 0, 1, 1]))
