"""`kiln.tune` on this machine."""

import json

import kiln
import onnx
import pytest

from tests.shipping import models


def test_it_tunes_a_model_in_memory_at_the_sizes_of_its_inputs(tmp_path):
    path, inputs = models.text(tmp_path)
    records = tmp_path / "r.jsonl"
    with pytest.raises(kiln.CompileError, match="speed depends on sizes"):
        kiln.tune(path, records, trials=3)
    report = kiln.tune(onnx.load(path), records, "llvm -num-cores=1", trials=3, inputs=inputs)
    assert report.trials == sum(kernel.trials for kernel in report.kernels) == 3
    assert {json.loads(line)["verdict"] for line in records.read_text().splitlines()[:3]} == {"measured"}
    models.check(kiln.compile(path, report.target, tuning_records=records)(**inputs), models.reference(path, inputs))
