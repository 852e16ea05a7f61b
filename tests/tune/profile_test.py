"""`kiln profile`. tests/torch checks what its operations compute."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.gpu.gpus import GPUS
from tests.shipping import models
from tools.kiln.testing import fail, kiln, succeed

GIVEN_PEAKS = "--peak-gflops=1e4 --peak-gbps=1e4"
IMAGE = "batch=2 channels=24 size=13x12"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def profile(words: str) -> dict:
    report = json.loads(succeed("profile", "--json", *words.split()))
    assert [kernel["failures"] for kernel in report["kernels"]] == [[]] * len(report["kernels"])
    return report


def others(report: dict) -> list[dict]:
    return [it["decisions"] for kernel in report["kernels"] for it in kernel["candidates"] if not it["rules"]]


def test_candidates_are_ranked_with_their_rates():
    report = profile("gemm m=40 n=56 k=72 --trials=8")
    (kernel,) = report["kernels"]
    candidates = kernel["candidates"]
    assert [it["ms"] for it in candidates] == sorted(it["ms"] for it in candidates)
    assert (len(candidates), sum(it["rules"] for it in candidates), sum(it["winner"] for it in candidates)) == (9, 1, 1)
    for it in candidates:
        assert it["gflops"] * it["ms"] * 1e6 == pytest.approx(2 * 40 * 56 * 72)
        assert it["gbps"] * it["ms"] * 1e6 == pytest.approx(4 * (40 * 56 + 40 * 72 + 56 * 72))
        shares = it["gflops"] / report["peak_gflops"], it["gbps"] / kernel["peak_gbps"]
        assert it["share_of_peak"] == pytest.approx(max(shares))


def test_the_table_shows_the_top_and_the_rules():
    table = succeed("profile", *f"softmax shape=64x300 --trials=6 --top=2 {GIVEN_PEAKS}".split()).splitlines()
    assert table[0].startswith("softmax dtype=float32 shape=64x300 axis=-1")
    assert table[2].split()[:4] == ["rank", "ms", "GFLOP/s", "GB/s"]
    assert 2 <= len(table[3:-1]) <= 4
    assert sum(" rules " in line for line in table[3:-1]) == 1


def test_its_records_serve_a_model_with_the_same_operation():
    profile(f"gemm m=48 n=64 k=32 epilogue=bias,relu --trials=1 -o r.jsonl --save-script=op.py {GIVEN_PEAKS}")
    trial = json.loads(Path("r.jsonl").read_text().splitlines()[0])
    Path("r.jsonl").write_text(json.dumps(trial | {"verdict": "chosen"}))
    graph = "g (float[48, 32] x) => (float[48, 64] y) { a = MatMul(x, w) b = Add(a, bias) y = Relu(b) }"
    model = models.save(Path("m.onnx"), graph, {"w": (32, 64), "bias": (64,)})
    inputs = {"x": np.random.default_rng(0).normal(size=(48, 32)).astype("f")}
    np.savez("in.npz", **inputs)
    for words in [["compile", "op.py"], ["run", model, "-i", "in.npz", "-o", "out.npy"]]:
        done = kiln(*words, "--tuning-records", "r.jsonl")
        assert (done.returncode, done.stderr) == (0, "")
    models.check(np.load("out.npy"), models.reference(model, inputs))


@pytest.mark.parametrize(
    "words",
    [
        "gemm m=33 n=20 k=50 batch=3 layout=tn dtype=float16 epilogue=bias,layer_norm",
        f"conv {IMAGE} filters=12 kernel=3 groups=3 backward=weights",
        f"conv {IMAGE} filters=24 kernel=3 stride=2 groups=24 backward=data",
        f"pool {IMAGE} kernel=3 stride=2 backward=data",
        f"group_norm {IMAGE} groups=4 backward=data",
        "transpose shape=70x90 axes=1,0 dtype=float64",
    ],
)
def test_other_schedules_agree_with_the_reference(words):
    assert others(profile(f"{words} --trials=3 {GIVEN_PEAKS}"))


def test_the_depth_is_split_on_a_cpu():
    tried = others(profile(f"gemm m=9 n=20 k=1024 epilogue=bias --only splits=4 --trials=3 {GIVEN_PEAKS}"))
    assert [it["depth0.splits"] for it in tried] == [4] * 3


@pytest.mark.parametrize(("name", "value"), [("splits", 2), ("streams", 1)])
def test_the_depth_is_split_or_streamed_on_a_gpu(name, value, monkeypatch):
    for variable, text in GPUS["opencl"].driver.items():
        monkeypatch.setenv(variable, text)
    words = f"gemm m=70 n=90 k=300 epilogue=bias --device=opencl --timeout=120 --trials=1 {GIVEN_PEAKS}"
    assert [it[f"contraction0.{name}"] for it in others(profile(f"{words} --only {name}={value}"))] == [value]


def test_it_measures_on_another_machine(server):
    report = profile(f"reduce shape=300x200 axes=0 --trials=2 --rpc={server.address}")
    assert ("-mcpu=x86-64" in report["target"], len(others(report)), report["peak_gflops"] > 0) == (True, 2, True)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("gem", "no operation `gem`, only gemm, "),
        ("gemm m=1 n=1", "k=N is missing"),
        ("gemm m=1 n=1 depth=1", "no setting `depth`, only dtype="),
        ("gemm m=1 n=1 k=1 m=2", "`m` is given twice"),
        ("gemm 64 64 64", "expected NAME=VALUE, not `64`"),
        ("gemm m=0 n=1 k=1", "m takes whole numbers from 1"),
        ("gemm m=2147483647 n=2147483647 k=1 batch=2147483647", "too large"),
        ("gemm m=1 n=1 k=1 epilogue=bias,)", "lists any of bias, "),
        ("gemm m=1 n=1 k=1 dtype=int3", "dtype is one of float32"),
        ("conv channels=4 filters=4 size=2 kernel=3", "larger than the padded image"),
        ("conv channels=4 filters=4 size=8x8 kernel=3x3x3", "kernel takes one number or 2, not 3"),
        ("contraction equation=mk,kn->mq a=2x3 b=3x4", "the equation needs"),
        ("contraction equation=mk,kn->mn a=2x3 b=4x4", "differ along k"),
        ("transpose shape=2x3 axes=0,2", "no axis 2"),
        ("softmax shape=2x3 axis=2", "axis"),
        ("softmax shape=2x3 --only splits", "such as splits=4"),
        ("softmax shape=2x3 --save-script=r.py -o r.py", "the same file"),
    ],
)
def test_wrong_usage_is_named(words, complaint):
    assert complaint in fail("profile", *words.split(), exit_code=2)


def test_a_value_that_no_schedule_has_is_named():
    done = kiln(*f"profile gemm m=9 n=20 k=256 --only splits=3 {GIVEN_PEAKS}".split())
    assert "splits is never 3, but one of 1, 2, 4" in done.stderr


def test_a_decision_that_no_schedule_has_is_named():
    assert "no schedule here has a decision `streams`, only " in fail(
        *"profile gemm m=9 n=20 k=64 --only streams=1".split()
    )
