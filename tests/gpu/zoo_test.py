"""Every architecture of the benchmark's zoo compiles to cubins in which ptxas spills no register."""

import re
import shutil
from pathlib import Path

import pytest

import tests.gpu.gpus  # noqa: F401  It finds NVRTC.
from tests.onnx.harness import kiln
from tools.bench.models.case import Case
from tools.bench.models.export import export
from tools.bench.models.zoo import SUITES

REPORT = re.compile(r"Compiling entry function '(\w+)' for '(\w+)'.*?(\d+) bytes spill stores", re.DOTALL)


@pytest.mark.parametrize("name", [*SUITES["default"], *SUITES["further"]])
def test_no_kernel_spills(tmp_path: Path, name: str) -> None:
    export(name, tmp_path / name)
    for flags in [[], ["--mixed-precision"]]:
        model = Case.in_folder(tmp_path / name).model
        kiln("compile", model, "--target", "cuda -arch=sm_80,sm_90", "--dump-code=asm", "-o", tmp_path / "m.so", *flags)
        reports = REPORT.findall((tmp_path / "m.so.asm").read_text())
        assert {architecture for _, architecture, _ in reports} == {"sm_80", "sm_90"}
        assert [report for report in reports if report[2] != "0"] == []
    shutil.rmtree(tmp_path)
