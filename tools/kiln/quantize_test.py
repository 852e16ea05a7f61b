"""`kiln quantize`, with ONNX Runtime's float results as the truth."""

import json

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from tools.kiln.testing import fail, succeed

GRAPH = """<ir_version: 9, opset_import: ["": 20]> g (float[BATCH, 3, 12, 12] image) => (float[BATCH, 10] scores) {
    stem = Conv<pads = [1, 1, 1, 1]>(image, first)  normal = BatchNormalization(stem, gain, shift, shift, gain)
    active = Relu(normal)  inner = Conv<pads = [1, 1, 1, 1]>(active, second)  sum = Add(inner, active)
    flat = Flatten(sum)  scores = Gemm<transB = 1>(flat, head) }"""
RANDOM = np.random.default_rng(0)
# The channels differ a hundredfold, which one scale for all could not hold.
WEIGHTS = {
    "first": RANDOM.normal(size=(8, 3, 3, 3)),
    "gain": RANDOM.uniform(0.5, 2, 8),
    "shift": RANDOM.normal(size=8),
    "second": RANDOM.normal(size=(8, 8, 3, 3)) / 9,
    "head": RANDOM.normal(size=(10, 8 * 144)) * np.logspace(-2, 0, 10)[:, None],
}
IMAGES = RANDOM.normal(size=(16, 3, 12, 12)).astype(np.float32)


def save(batch):
    model = onnx.parser.parse_model(GRAPH.replace("BATCH", str(batch)))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(WEIGHTS[name]), name) for name in WEIGHTS)
    onnx.save(model, "model.onnx")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("images.npy", IMAGES)
    save("n")


def quantize(*words, samples=("images.npy",)):
    return json.loads(succeed("quantize", "model.onnx", "-o", "small.py", "--json", *words, "-i", *samples))


def test_reports_the_error_that_the_model_has(tmp_path):
    report = quantize()
    succeed("run", "small.py", "-i", "images.npy", "-o", "out.npz")
    got, [exact] = np.load("out.npz")["scores"], onnxruntime.InferenceSession("model.onnx").run(None, {"image": IMAGES})
    assert report["outputs"] == [
        {"name": "scores", "error": pytest.approx(np.linalg.norm(got - exact) / np.linalg.norm(exact), rel=0.02)}
    ]
    assert (np.linalg.norm(got - exact, axis=0) < 0.04 * np.linalg.norm(exact, axis=0)).all()

    first, second, last = report["layers"]
    assert [layer["name"] for layer in report["layers"]] == ["stem", "inner", "scores"]
    assert (first["lowest"], first["highest"], second["lowest"]) == (IMAGES.min(), IMAGES.max(), 0)
    assert first["own_error"] == pytest.approx(first["total_error"], rel=0.01)
    assert 0 < last["own_error"] < last["total_error"]
    assert (tmp_path / "small.py.constants").stat().st_size < 0.3 * (tmp_path / "model.onnx").stat().st_size


def test_its_layers_compile_to_integers():
    quantize()
    kernels = succeed("opt", "small.py", "--passes", "optimization", "--target", "llvm -mcpu=cascadelake")
    assert (kernels.count("R.nn.integer_conv"), kernels.count("R.integer_matmul")) == (1, 1)
    succeed("compile", "small.py", "--target", "c", "--input-shapes", "image:[1,3,12,12]")
    peak = fail("compile", "small.py", "--target", "c", "--input-shapes", "image:[1,3,12,12]", "--max-ram", "1")
    assert "At the peak, in `sum`" in peak


def test_a_file_may_hold_many_samples():
    save(2)
    np.savez("stacked.npz", image=IMAGES[:6].reshape(3, 2, 3, 12, 12))
    report = quantize(samples=["images.npy", "stacked.npz"])
    assert (report["samples"], report["layers"][0]["highest"]) == (11, IMAGES.max())


def test_layers_can_stay_float():
    whole, part = quantize(), quantize("--skip", "st*,scores")
    assert [layer["name"] for layer in part["layers"]] == ["inner"]
    assert part["outputs"][0]["error"] < whole["outputs"][0]["error"]
    assert "own error" in succeed("quantize", "model.onnx", "-i", "images.npy", "-o", "small.py")


def test_refusals(tmp_path):
    words = ["quantize", "model.onnx", "-i", "images.npy", "-o"]
    assert "must end in .py" in fail(*words, "small.onnx", exit_code=2)
    assert "--skip" in fail(*words, "small.py", "--skip", "nothing")
    assert "leaves no layer" in fail(*words, "small.py", "--skip", "*")
    np.save("images.npy", IMAGES[:, :2])
    assert "sample 0 of images.npy" in fail(*words, "small.py")
    np.save("images.npy", np.where(IMAGES > 3, np.nan, IMAGES))
    assert "the data of `stem` is not finite" in fail(*words, "small.py")
    np.save("images.npy", IMAGES * 0)
    assert "the data of `stem` is 0 in all samples" in fail(*words, "small.py")
    assert not list(tmp_path.glob("small*"))
