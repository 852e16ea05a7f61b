"""The architectures of the benchmark, at their full sizes."""

import kiln
import pytest
import torch

from tools.bench.models.case import MAX_ERROR, relative_error
from tools.bench.pytorch import suite


@pytest.mark.parametrize("name", suite.ARCHITECTURES)
def test_matches_eager(name):
    module, inputs = suite.prepare(suite.ARCHITECTURES[name])
    model = kiln.compile(torch.export.export(module, inputs), cache=False)
    with torch.no_grad():
        assert relative_error(model(*inputs).numpy(), module(*inputs).numpy()) < MAX_ERROR
