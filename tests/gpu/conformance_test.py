"""The backend tests of ONNX that the CPU passes. Each must pass, but Metal may refuse those that need float64.

KILN_TEST_STRIDE=N takes every Nth, and others for each GPU.
"""

import os
import re
from pathlib import Path

import onnx
import onnx.printer
import pytest

from tests.gpu.gpus import GPUS
from tests.onnx.cases import CASES, DATA, REFUSALS
from tests.onnx.harness import UnsupportedError
from tests.onnx.run_case import check

STRIDE = int(os.environ["KILN_TEST_STRIDE"])
PASSED_BY_CPU = [name for name in CASES if name not in REFUSALS]
TRIALS = [(kind, name) for first, kind in enumerate(GPUS) for name in PASSED_BY_CPU[7 * first % STRIDE :: STRIDE]]

if "TEST_TOTAL_SHARDS" in os.environ:
    Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()  # Tells Bazel that the shards differ.
    TRIALS = TRIALS[int(os.environ["TEST_SHARD_INDEX"]) :: int(os.environ["TEST_TOTAL_SHARDS"])]

# Whatever their types are, these compute in float64.
THROUGH_FLOAT64 = re.compile(
    r"test_(dft|stft|det|range|melweight|\w+window|cast_e8m0|pow_types_int|resize.*(_not_|_crop_))"
)


def needs_float64(name: str) -> bool:
    model = onnx.load(DATA / name / "model.onnx")
    return bool(THROUGH_FLOAT64.search(name) or re.search(r"double|: int = 11\b", onnx.printer.to_text(model)))


@pytest.mark.parametrize(("kind", "name"), TRIALS)
def test_as_given(tmp_path: Path, kind: str, name: str) -> None:
    try:
        check(DATA / name, tmp_path, target=GPUS[kind].target, run=GPUS[kind].run)
    except UnsupportedError as error:
        if kind != "metal" or "float64, which the target lacks" not in str(error) or not needs_float64(name):
            raise
