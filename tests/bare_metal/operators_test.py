"""ONNX's own tests of operators as C, which neither compiler may warn of: every STRIDE-th that has plain tensors."""

import os
import subprocess

import numpy as np
import onnx
import pytest

from tests.bare_metal.firmware import HOST_COMPILERS, KILN, Library
from tests.onnx.cases import CASES, DATA, REFUSALS


def has_plain_values(name):
    graph = onnx.load(DATA / name / "model.onnx").graph
    types = [value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]]
    return all(onnx.TensorProto.FLOAT <= kind <= onnx.TensorProto.UINT64 for kind in types)


LOOPING = {"If", "Loop", "Scan", "RNN", "GRU", "LSTM", "LinearAttention"}
SIZED_BY_DATA = {"NonZero", "Unique", "NonMaxSuppression", "Range", "ConstantOfShape", "MelWeightMatrix"}
NEED_A_RUNTIME = LOOPING | SIZED_BY_DATA | {"BlackmanWindow", "HammingWindow", "HannWindow"}
NAMES = [name for name in CASES if name.startswith("node/") and name not in REFUSALS][:: int(os.environ["STRIDE"])]


@pytest.mark.parametrize("name", list(filter(has_plain_values, NAMES)))
def test_operator(tmp_path, name):
    def stored(role):
        files = sorted(
            (DATA / name / "test_data_set_0").glob(f"{role}_*.pb"), key=lambda file: int(file.stem.split("_")[1])
        )
        return {file.stem: onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files}

    # Most cases pass shapes and axes at run time, which bare metal needs as constants.
    model, inputs = onnx.load(DATA / name / "model.onnx"), stored("input")
    for attempt in range(2):
        onnx.save(model, path := tmp_path / "model.onnx")
        done = subprocess.run([KILN, "compile", path, "--target", "c"], cwd=tmp_path, capture_output=True, text=True)
        if done.returncode == 0:
            break
        assert done.stderr.startswith("error: bare metal takes only fixed sizes"), done.stderr
        if attempt == 1:
            assert {node.op_type for node in model.graph.node} & NEED_A_RUNTIME, done.stderr
            return
        for index, declared in list(enumerate(model.graph.input))[1:]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(inputs.pop(f"input_{index}"), declared.name))

    library, expected = Library(path, tmp_path), stored("output")
    for compiler in HOST_COMPILERS:
        for got, want in zip(library.run_here(compiler, inputs, expected).values(), expected.values(), strict=True):
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-7, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)
