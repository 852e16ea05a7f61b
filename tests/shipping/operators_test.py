"""ONNX's own tests of operators, on other machines: every STRIDE-th of those whose values are NumPy's tensors."""

import os

import numpy as np
import onnx
import pytest

from tests.onnx.cases import CASES, DATA, REFUSALS
from tests.shipping.machines import MACHINES, compile_and_run


def has_plain_values(name: str) -> bool:
    graph = onnx.load(DATA / name / "model.onnx").graph
    types = [value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]]
    return all(onnx.TensorProto.FLOAT <= kind <= onnx.TensorProto.UINT64 for kind in types)


NAMES = [name for name in CASES if name.startswith("node/") and name not in REFUSALS][:: int(os.environ["STRIDE"])]


@pytest.mark.parametrize("target", MACHINES)
@pytest.mark.parametrize("name", list(filter(has_plain_values, NAMES)))
def test_operator(tmp_path, name, target) -> None:
    def stored(file: str) -> np.ndarray:
        return onnx.numpy_helper.to_array(onnx.load_tensor(DATA / name / "test_data_set_0" / file))

    model = DATA / name / "model.onnx"
    inputs = {value.name: stored(f"input_{index}.pb") for index, value in enumerate(onnx.load(model).graph.input)}
    for index, result in enumerate(compile_and_run(model, inputs, target, MACHINES[target], tmp_path)):
        expected = stored(f"output_{index}.pb")
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-7, strict=True)
        else:
            np.testing.assert_array_equal(result, expected, strict=True)
