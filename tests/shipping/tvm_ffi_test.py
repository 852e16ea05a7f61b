"""PyPI's apache-tvm-ffi calls an artifact, in a process that has nothing else of Kiln."""

import os

import numpy as np
import pytest
import torch
import tvm_ffi

from tests.shipping import models
from tools.kiln.testing import succeed


@pytest.mark.parametrize("options", [[], ["--separate-weights", "--target", "x86-64-v2,x86-64-v3,x86-64-v4"]])
def test_takes_numpy_and_torch_tensors(tmp_path, options) -> None:
    model, inputs = models.text(tmp_path)
    succeed("compile", model, "-o", tmp_path / "model.so", *options)
    module = tvm_ffi.load_module(str(tmp_path / "model.so"))
    expected = models.reference(model, inputs)
    ids, mask = inputs.values()

    models.check(np.from_dlpack(module(ids, mask)), expected)
    states = torch.empty(expected.shape)
    module(torch.from_numpy(ids), torch.from_numpy(mask), states)
    models.check(states.numpy(), expected)

    with pytest.raises(TypeError, match="input `input_ids`: expected int64"):
        module(ids.astype("f"), mask)
    with pytest.raises(ValueError, match="makes n = 19"):
        module(ids, mask[:, :5].copy())
    with pytest.raises(IndexError):
        module(ids + 100, mask)


def test_works_on_all_cores(tmp_path) -> None:
    model, inputs = models.vision(tmp_path, side=224)
    succeed("compile", model, "-o", tmp_path / "model.so")
    threads = int(succeed("run", tmp_path / "model.so", "--print-time").split(" on ")[-1].split()[0])
    before = len(os.listdir("/proc/self/task"))
    tvm_ffi.load_module(str(tmp_path / "model.so"))(inputs["image"])
    assert len(os.listdir("/proc/self/task")) - before == threads - 1
