"""Runs one of ONNX's backend tests, and holds its results against those that come with it."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.onnx.harness import kiln, run_here


def load(path: Path, declared: onnx.ValueInfoProto) -> object:
    if declared.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.type.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def assert_close(got: object, want: object, *, is_random: bool) -> None:
    """With the tolerances of ONNX's own runner."""
    assert type(got) is type(want)
    if isinstance(want, list):
        for got_item, wanted_item in zip(got, want, strict=True):
            assert_close(got_item, wanted_item, is_random=is_random)
    elif want is not None:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if is_random:
            return
        if "float" not in want.dtype.name:
            np.testing.assert_array_equal(got, want)
            return
        rtol = 2**-6 if want.dtype.name == "bfloat16" else 1e-3
        np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol=rtol, atol=1e-7)


def check(
    case: Path, scratch: Path, *, is_random: bool = False, target: str = "llvm", run: Callable[..., None] = run_here
) -> None:
    kiln("compile", case / "model.onnx", "--target", target, "-o", scratch / "model.so")
    for data in sorted(case.glob("test_data_set_*")):
        outputs = scratch / data.name
        outputs.mkdir()
        has_inputs = any(data.glob("input_*.pb"))
        run(scratch / "model.so", *(["--inputs", data] if has_inputs else []), "--outputs", outputs)
        for index, declared in enumerate(onnx.load(case / "model.onnx").graph.output):
            file = f"output_{index}.pb"
            assert_close(load(outputs / file, declared), load(data / file, declared), is_random=is_random)
    shutil.rmtree(scratch)
