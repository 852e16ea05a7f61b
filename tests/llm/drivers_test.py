"""Vulkan and OpenCL, on their drivers for the CPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.gpu.gpus import GPUS
from tests.llm import folders

IDS = folders.tokens(45)
SCRIPT = f"""
import sys, kiln, numpy
cache = kiln.llm.compile(sys.argv[1], sys.argv[2]).cache
first = cache.add()
logits = [first.prefill({IDS[:-2]}, rows={len(IDS) - 2})]
logits += [cache.decode([first, first.fork()], [{IDS[-2]}, 5])[:1], cache.decode([first], {IDS[-1:]})]
numpy.save(sys.argv[1] + "/logits.npy", numpy.concatenate(logits))
"""


@pytest.mark.parametrize(("kind", "model_type"), [("vulkan", "gpt2"), ("opencl", "qwen3")])
def test_logits_are_those_of_transformers(tmp_path, kind, model_type):
    reference = folders.make(tmp_path, model_type, head_dim=12)
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path, kind],
        env=os.environ | GPUS[kind].driver,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Validation Error" not in done.stdout
    assert folders.error(np.load(tmp_path / "logits.npy"), folders.logits_of(reference, IDS)) < 1e-5
