"""Prints what one call of a trivial model costs from Python, beside ONNX Runtime's."""

import timeit
from collections.abc import Callable

import kiln
import numpy as np
import onnx.parser
import onnxruntime
import torch

MODEL = '<ir_version: 10, opset_import: ["" : 21]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
CALLS = 20_000
ROUNDS = 15


def main() -> None:
    proto = onnx.parser.parse_model(MODEL).SerializeToString()
    model, session, peer = kiln.compile(proto), kiln.InferenceSession(proto), onnxruntime.InferenceSession(proto)
    array, tensor = np.ones(4, np.float32), torch.ones(4)
    feed = {"x": array}
    calls: dict[str, Callable[[], object]] = {
        "model(array)": lambda: model(array),
        "model(tensor)": lambda: model(tensor),
        "model(x=array)": lambda: model(x=array),
        "kiln.InferenceSession.run": lambda: session.run(None, feed),
        "onnxruntime.InferenceSession.run": lambda: peer.run(None, feed),
    }
    rounds = [[timeit.timeit(call, number=CALLS) / CALLS for call in calls.values()] for _ in range(ROUNDS)]
    for name, seconds in zip(calls, np.median(rounds, axis=0), strict=True):
        print(f"{name:34}{seconds * 1e6:6.2f} µs")


if __name__ == "__main__":
    main()
