import math
import os
import pathlib
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from tools.bench.models import chart, start_up, table
from tools.bench.models.case import BenchError, Case, relative_error
from tools.bench.models.engines import Sample

DIGITS = "examples/digits/digits.onnx"


def bench(*arguments: object) -> subprocess.CompletedProcess[str]:
    options = "--kiln tools/kiln/kiln --rounds 1 --seconds 0.01".split()
    if "--start-up" not in arguments and "--tune" not in arguments:
        options += ["--peer", "onnxruntime"]
    command = [sys.executable, "-m", "tools.bench.models.main", *options, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def result(kiln: list[float], peer: list[float], model: str = "model", **others: list[float]) -> table.Result:
    peers = {name: [Sample(ms, 0) for ms in times] for name, times in {"peer": peer, **others}.items()}
    return table.Result(model, 1.5, [Sample(ms, 2e-7) for ms in kiln], peers)


def cells_of(model: str, output: str) -> list[str]:
    [row] = [line for line in output.splitlines() if line.startswith(f"| {model}")]
    return [cell.strip() for cell in row.split("|")[2:-1]]


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([3.0, 5.0], [3.0, 4.0], 0.2),
        ([0.0], [0.0], 0),
        ([math.nan, -math.inf, 1.0], [math.nan, -math.inf, 1.0], 0),
        ([math.nan, 1.0], [1.0, 1.0], math.inf),
        ([math.inf], [-math.inf], math.inf),
        ([[1.0]], [1.0], math.inf),
        ([1], [1.0], math.inf),
    ],
)
def test_relative_error(actual: list[float], expected: list[float], error: float) -> None:
    assert relative_error(np.array(actual), np.array(expected)) == error


def test_a_speedup_is_the_median_of_the_rounds_ratios() -> None:
    assert table.row(result(kiln=[1, 2, 10], peer=[3, 2, 30])) == "| model | 2 | 3 | 3.00 | 1.5 | 2.0e-07 |"


def test_tuning_gives_a_row() -> None:
    done = bench(DIGITS, "--tune", 1)
    assert done.returncode == 0, done.stderr
    assert cells_of(DIGITS, done.stdout)[0].isdigit()


def test_the_mean_leaves_out_models_that_time_the_binding() -> None:
    lines = table.footer([result([1], [2]), result([1], [8]), result([0.001], [0.05])], ["peer"])
    assert lines[0] == "| **geometric mean of 2** |  |  | **4.00** |  |  |"


def test_the_faster_peer_is_chosen_in_each_round() -> None:
    row = table.row(result(kiln=[1, 1, 1], peer=[2, 5, 5], other=[4, 4, 3]))
    assert row == "| model | 1 | 5 | 4 | 5.00 | 4.00 | 3.00 | 1.5 | 2.0e-07 |"


@pytest.mark.parametrize(("once", "speedup"), [([20000], 4), ([3], 3), ([], 4)])
def test_a_peer_with_one_turn_is_the_faster_only_if_it_is(once: list[float], speedup: float) -> None:
    assert result(kiln=[1, 1, 1], peer=[4, 4, 4], tvm=once).speedup("peer", "tvm") == speedup


def test_a_peer_that_fails_is_left_out_of_its_own_mean_only() -> None:
    results = [result([1], [2], tvm=[]), result([1], [8], tvm=[20000])]
    assert table.row(results[0]) == "| model | 1 | 2 | fails | 2.00 | fails | 2.00 | 1.5 | 2.0e-07 |"
    assert cells_of("model", table.row(results[1]))[2] == "20000"
    [means] = table.footer(results, ["peer", "tvm"])
    assert cells_of("**", means)[3:6] == ["**4.00**", "**20000.00** (of 1)", "**4.00**"]
    assert table.header(["peer", "tvm"]).splitlines()[0].count("|") == means.count("|")


def test_the_chart_labels_each_bar_and_cuts_long_ones() -> None:
    results = [result([2], [3], "<a&b>\x01", tvm=[]), result([1], [0.75], tvm=[123])]
    root = ElementTree.fromstring(chart.draw(results, ["peer", "tvm"]))
    assert {"<a&b>?", "1.50", "fails", "0.75", "123"} <= set(root.itertext())
    assert all(float(shape.get("x", 0)) < float(root.attrib["width"]) for shape in root)
    _, longer, shorter = [shape.attrib["d"] for shape in root if shape.get("fill") == chart.COLOURS[0]]
    assert "h360.0" in longer
    assert "h180.0" in shorter


def test_a_crash_of_tvm_keeps_the_row(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "tvm.py").write_text("import os; os._exit(1)")
    (tmp_path / "apache_tvm-0.dist-info").mkdir()
    (tmp_path / "apache_tvm-0.dist-info/METADATA").write_text("Name: apache-tvm\nVersion: 0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    done = bench(DIGITS, "--peer", "tvm", "--chart", tmp_path / "chart.svg")

    assert done.returncode == 0, done.stderr
    assert "tvm fails: " in done.stderr
    _, _, tvm, over_onnxruntime, over_tvm, over_faster, _, _ = cells_of(DIGITS, done.stdout)
    assert (tvm, over_tvm, over_faster) == ("fails", "fails", over_onnxruntime)
    assert "fails" in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()


@pytest.mark.parametrize("arguments", ["mlp --suite further", "--chart no/chart.svg", "--start-up --chart chart.svg"])
def test_refuses_wrong_usage_before_measuring(arguments: str) -> None:
    assert bench(*arguments.split()).returncode == 2


def test_the_memory_of_a_process_is_its_own() -> None:
    ballast = np.ones(128 << 20, np.uint8)
    assert start_up.cost_of_process(["true"]).mebibytes < 64 < ballast.nbytes >> 20
    assert start_up.cost_of_process([sys.executable, "-c", "b'x' * (64 << 20)"]).mebibytes > 64
    with pytest.raises(BenchError, match="false failed"):
        start_up.cost_of_process(["false"])


def test_start_up_takes_medians() -> None:
    ours = [start_up.Cost(1, 30), start_up.Cost(2, 10), start_up.Cost(9, 20)]
    assert start_up.row(start_up.Result("m", ours, [start_up.Cost(7, 50)])) == "| m | 2.0 | 7.0 | 3.50 | 20 | 50 |"


def test_measures_the_start_up_of_a_file() -> None:
    done = bench(DIGITS, "--start-up")
    assert done.returncode == 0, done.stderr
    assert len(list(map(float, cells_of(DIGITS, done.stdout)))) == 5


def test_measures_a_file_and_reports_a_missing_one() -> None:
    done = bench("missing.onnx", DIGITS)

    assert done.returncode == 1
    assert "error: missing.onnx: " in done.stderr
    *figures, error = map(float, cells_of(DIGITS, done.stdout))
    assert min(figures[:3]) > 0
    assert error < 1e-5


@pytest.mark.parametrize("options", [[], ["--start-up"]])
def test_a_wrong_result_gets_no_time(tmp_path: pathlib.Path, options: list[str]) -> None:
    case = Case.in_folder(tmp_path / "digits")
    case.model.parent.mkdir()
    shutil.copy(DIGITS, case.model)
    np.savez(case.inputs, image=np.load("examples/digits/seven.npy"))
    np.savez(case.expected, probabilities=np.full((1, 10), 0.1, np.float32))

    done = bench("digits", "--cache", tmp_path, *options)

    assert done.returncode == 1
    assert "error: digits: kiln has a relative error" in done.stderr
    assert "| digits" not in done.stdout
