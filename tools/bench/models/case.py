"""A model with its inputs and the outputs that it must give."""

import dataclasses
import math
import pathlib
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import onnx

Array = npt.NDArray[Any]
Arrays = dict[str, Array]

MAX_ERROR = 1e-4


class BenchError(Exception):
    """A model cannot be measured."""


@dataclasses.dataclass(frozen=True)
class Case:
    model: pathlib.Path
    inputs: pathlib.Path  # Both are .npz files, keyed by the model's names.
    expected: pathlib.Path

    @classmethod
    def in_folder(cls, folder: pathlib.Path) -> Self:
        return cls(folder / "model.onnx", folder / "inputs.npz", folder / "expected.npz")

    def error_of(self, outputs: Arrays) -> float:
        """The largest relative error of any output."""
        return max(relative_error(outputs[name], expected) for name, expected in load_arrays(self.expected).items())


def load_arrays(path: pathlib.Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


def save_arrays(path: pathlib.Path, arrays: Arrays) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def relative_error(actual: Array, expected: Array) -> float:
    """|actual - expected| / |expected| in the 2-norm. It is infinite if types, shapes, NaNs or infinities differ."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return math.inf
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(actual) & np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    distance = float(np.linalg.norm(actual[finite] - expected[finite]))
    return distance / (float(np.linalg.norm(expected[finite])) or 1.0)


def check_error(engine: str, error: float) -> None:
    if error > MAX_ERROR:
        raise BenchError(f"{engine} has a relative error of {error:.1e}, over {MAX_ERROR:.0e}")


def make_up_inputs(model: pathlib.Path) -> Arrays:
    """Floats are normal noise; the rest are 1, which suits both indices and masks. A symbolic extent is 1."""
    graph = onnx.load(model, load_external_data=False).graph
    weights = {weight.name for weight in graph.initializer}
    random = np.random.default_rng(0)
    inputs: Arrays = {}
    for value in graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [dim.dim_value if dim.HasField("dim_value") else 1 for dim in tensor.shape.dim]
            inputs[value.name] = (random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return inputs
