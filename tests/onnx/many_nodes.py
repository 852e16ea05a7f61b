"""Gathers many small cases into one model, so that one compilation serves them all."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference.ops.op_dequantize_linear import DequantizeLinear_25
from onnx.reference.ops.op_quantize_linear import QuantizeLinear_25

from tests.onnx.harness import RefusedError, kiln

Operand = np.ndarray | str | None
MICROSOFT = "com.microsoft"


def code_of(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class ManyNodes:
    """An operand is a name, an array or None. Arrays become initializers if `constant`, and else inputs."""

    def __init__(self, folder: Path, *, opset: int = 21, constant: bool = False) -> None:
        self.folder, self.opset, self.constant = folder, opset, constant
        self.graph = onnx.GraphProto(name="cases")
        self.feeds: dict[str, np.ndarray] = {}

    def input(self, array: np.ndarray, *, symbolic_axis: int | None = None) -> str:
        name = f"input{len(self.feeds)}"
        shape = [f"n{extent}" if axis == symbolic_axis else extent for axis, extent in enumerate(array.shape)]
        self.graph.input.append(helper.make_tensor_value_info(name, code_of(array.dtype), shape))
        self.feeds[name] = array
        return name

    def weight(self, array: np.ndarray) -> str:
        name = f"weight{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def step(self, op_type: str, *operands: Operand, **attributes: Any) -> str:
        """Adds a node, and gives the name of its result."""
        declare = self.weight if self.constant else self.input
        names = [declare(operand) if isinstance(operand, np.ndarray) else operand or "" for operand in operands]
        result = f"{op_type}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op_type, names, [result], **attributes))
        return result

    def output(self, *names: str) -> None:
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)

    def add(self, op_type: str, *operands: Operand, **attributes: Any) -> str:
        """The same, and the result is an output."""
        result = self.step(op_type, *operands, **attributes)
        self.output(result)
        return result

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(self.graph, opset_imports=opsets, ir_version=10)

    def run(self, *, target: str = "llvm", interpret: bool = False, **saving: Any) -> dict[str, np.ndarray]:
        model, artifact = self.folder / "model.onnx", self.folder / "model.so"
        inputs, outputs = self.folder / "inputs", self.folder / "outputs"
        onnx.save(self.model(), model, **saving)
        inputs.mkdir(exist_ok=True)
        for index, array in enumerate(self.feeds.values()):
            onnx.save_tensor(numpy_helper.from_array(array), inputs / f"input_{index}.pb")
        if not interpret:
            kiln("compile", model, "--target", target, "-o", artifact)
        kiln(
            "run",
            *([model, "--device", "interpreter"] if interpret else [artifact]),
            "--inputs",
            inputs,
            "--outputs",
            outputs,
        )
        return {
            output.name: numpy_helper.to_array(onnx.load_tensor(outputs / f"output_{index}.pb"))
            for index, output in enumerate(self.graph.output)
        }

    def by_reference(self) -> dict[str, np.ndarray]:
        # Left to itself, the evaluator takes these as they were in opset 21.
        newest = [
            type("DequantizeLinear", (DequantizeLinear_25,), {}),
            type("QuantizeLinear", (QuantizeLinear_25,), {}),
        ]
        with np.errstate(all="ignore"):
            return self._named(onnx.reference.ReferenceEvaluator(self.model(), new_ops=newest).run(None, self.feeds))

    def by_onnx_runtime(self) -> dict[str, np.ndarray]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Otherwise its sums of uint8 times int8 saturate on processors without VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        return self._named(
            onnxruntime.InferenceSession(self.model().SerializeToString(), options).run(None, self.feeds)
        )

    def _named(self, arrays: Any) -> dict[str, np.ndarray]:
        return {output.name: np.asarray(array) for output, array in zip(self.graph.output, arrays, strict=True)}


def refusal_of(folder: Path, op_type: str, *operands: Operand, opset: int, **attributes: Any) -> str:
    """The message with which one node is refused."""
    nodes = ManyNodes(folder, opset=opset)
    nodes.add(op_type, *operands, **attributes)
    with pytest.raises(RefusedError) as caught:
        nodes.run()
    return str(caught.value)


def assert_same(results: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> None:
    """Every number and the sign of every zero must agree. NaNs are all alike."""
    assert results.keys() == expected.keys()
    for name, want in expected.items():
        assert results[name].dtype == want.dtype, name
        with np.errstate(invalid="ignore"):
            got_real, want_real = results[name].astype(np.float64), want.astype(np.float64)
        np.testing.assert_array_equal(got_real, want_real, err_msg=name, strict=True)
        np.testing.assert_array_equal(np.signbit(got_real[got_real == 0]), np.signbit(want_real[want_real == 0]), name)


def assert_near(results: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> None:
    """Floats may differ as reordered sums do, and so a code may fall on the other side of a tie, but seldom."""
    assert results.keys() == expected.keys()
    for name, want in expected.items():
        got = results[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            noise = (2e-3 if want.dtype == np.float16 else 1e-5) * np.abs(want).max(initial=0)
            np.testing.assert_allclose(got, want, rtol=0, atol=noise, err_msg=name)
        else:
            np.testing.assert_allclose(got.astype(int), want.astype(int), rtol=0, atol=1, err_msg=name)
            assert np.count_nonzero(got != want) <= 1 + want.size // 100, name
