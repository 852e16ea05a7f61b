"""ONNX's own backend tests. Each must pass, unless known_refusals.txt lists it: then it must be declined on purpose.

Most cases pass shapes and axes at run time, and real models have them as constants, so that form is tested too.
KILN_TEST_PART=I/N takes every Nth case from the Ith.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.onnx.cases import CASES, DATA, INEXACT, RANDOM, REFUSALS
from tests.onnx.harness import UnsupportedError, kiln
from tests.onnx.run_case import assert_close, check

# Lower it whenever a case leaves the list.
MOST_REFUSALS = 66

FIRST, STRIDE = map(int, os.environ.get("KILN_TEST_PART", "0/1").split("/"))
PART = CASES[FIRST::STRIDE]


def with_constants(case: Path, copy: Path) -> Path:
    """Copies a case, with initializers for every input but the data, which is first and has several axes."""
    shutil.copytree(case, copy, copy_function=shutil.copyfile)
    model = onnx.load(copy / "model.onnx")
    for index, declared in enumerate(model.graph.input):
        file = copy / f"test_data_set_0/input_{index}.pb"
        tensor = onnx.load_tensor(file)
        if index > 0 or len(tensor.dims) < 2:
            tensor.name = declared.name
            model.graph.initializer.append(tensor)
            file.unlink()
    onnx.save(model, copy / "model.onnx")
    return copy


def has_small_operands(name: str) -> bool:
    if name in REFUSALS or not name.startswith("node/"):
        return False
    types = [declared.type for declared in onnx.load(DATA / name / "model.onnx").graph.input]
    if not all(kind.HasField("tensor_type") for kind in types):
        return False
    return any(len(kind.tensor_type.shape.dim) < 2 for kind in types[1:] or types)


@pytest.mark.parametrize("name", [name for name in PART if REFUSALS.get(name) != INEXACT])
def test_as_given(tmp_path: Path, name: str) -> None:
    if REFUSALS.get(name, RANDOM) == RANDOM:
        check(DATA / name, tmp_path, is_random=name in REFUSALS)
        return
    with pytest.raises(UnsupportedError):
        kiln("compile", DATA / name / "model.onnx", "-o", tmp_path / "model.so")


@pytest.mark.parametrize("name", list(filter(has_small_operands, PART)))
def test_with_constants(tmp_path: Path, name: str) -> None:
    check(with_constants(DATA / name, tmp_path / "case"), tmp_path)


@pytest.mark.parametrize("name", [name for name in PART if REFUSALS.get(name) == INEXACT])
def test_against_float64(tmp_path: Path, name: str) -> None:
    data = DATA / name / "test_data_set_0"
    x, stored = (numpy_helper.to_array(onnx.load_tensor(data / file)) for file in ("input_0.pb", "output_0.pb"))
    spectrum = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    exact = np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32)
    assert not np.allclose(exact, stored, rtol=1e-3, atol=1e-7), "the case is right now: take it off the list"
    kiln("run", DATA / name / "model.onnx", "--inputs", data, "--outputs", tmp_path / "y.npy")
    assert_close(np.load(tmp_path / "y.npy"), exact, is_random=False)


def test_the_list_of_refusals_only_shrinks() -> None:
    assert set(REFUSALS).issubset(CASES)
    assert len(REFUSALS) == MOST_REFUSALS
