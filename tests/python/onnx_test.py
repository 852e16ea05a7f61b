import json
import subprocess
import sys
import unittest

import kiln
import numpy as np
import onnx
import onnx.backend.test
import onnxruntime
import pytest
from kiln import onnx_backend
from numpy.testing import assert_allclose

from tests.python.models import dense, from_text, random

MIXED = """g (double[n, 2] x, seq(int32[?]) items, bool flag) => (float16[n, 2] y, int64 count, bool other) {
    y = Cast<to = 10>(x)
    count = SequenceLength(items)
    other = Not(flag)
}"""


@pytest.mark.parametrize(
    ("model", "feed"),
    [
        (dense(), {"x": random(3, 16)}),
        (from_text("g (float[?, 2] x) => (float[1, 1] y) { y = ReduceSum(x) }"), {"x": random(3, 2)}),
        (from_text(MIXED), {"x": np.ones((3, 2)), "items": [np.ones(2, np.int32)], "flag": np.array(True)}),
    ],
)
def test_the_session_answers_as_onnx_runtimes(model, feed):
    answers = []
    for ort in [onnxruntime, kiln]:
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
        session = ort.InferenceSession(model.SerializeToString(), options, providers=ort.get_available_providers())
        described = [(it.name, it.type, it.shape) for it in session.get_inputs() + session.get_outputs()]
        last = [session.get_outputs()[-1].name]
        answers.append((described, session.run(None, feed) + session.run(last, feed)))
    assert answers[0][0] == answers[1][0]
    for theirs, ours in zip(answers[0][1], answers[1][1], strict=True):
        assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)


def test_the_session_refuses_unknown_names_and_devices():
    with pytest.raises(ValueError, match="no output `z`"):
        kiln.InferenceSession(dense()).run(["z"], {"x": random(1, 16)})
    with pytest.raises(kiln.UnsupportedError, match="CUDA"):
        kiln.InferenceSession(dense(), providers=["CUDAExecutionProvider"])


def test_onnxs_own_runner_drives_the_backend():
    runner = onnx.backend.test.BackendTest(onnx_backend, __name__)
    runner.include("test_(add_bcast|if_seq|identity_opt|loop11|top_k|gemm_all_attributes|cast_FLOAT_to_INT4)_cpu")
    result = unittest.TestResult()
    runner.test_suite.run(result)
    assert result.errors + result.failures == []
    assert sum(1 for _ in runner.test_suite) - len(result.skipped) == 7


def test_the_backend_runs_a_node():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["c"])
    assert_allclose(onnx_backend.run_node(node, [random(2, 3), random(3)]).c, random(2, 3) - random(3))


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "kiln", *arguments], capture_output=True, text=True, check=False)


def test_bench_compares_with_what_is_installed(tmp_path):
    onnx.save(dense(), path := tmp_path / "dense.onnx")
    options = ["--input-shapes", "x:[4,16]", "--seconds", "0.01"]
    ours, theirs = json.loads(command("bench", path, *options, "--json").stdout)["engines"]
    assert (ours["engine"], theirs["engine"]) == ("kiln", "onnxruntime")
    assert theirs["error"] < 1e-5
    assert "onnxruntime" in command("bench", path, *options).stdout
    refused = command("bench", path)
    assert (refused.returncode, refused.stderr) == (
        1,
        "error: cannot make up `x: float32[n, 16]`: give --input-shapes, or --inputs\n",
    )


def test_other_commands_are_the_compilers():
    assert command("--version").stdout.startswith(f"kiln {kiln.__version__} ")
    assert {"compile", "bench"} <= set(command("--help").stdout.split())
    assert command("nonsense").returncode == 2
