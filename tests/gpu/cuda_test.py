"""What only CUDA has: tensor cores, its libraries, and several architectures in one artifact."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.gpu.gpus import GPUS
from tests.onnx.harness import Compiled, floats, kiln

CUDA = GPUS["cuda"]
NETWORK = """g (float[2, 8, 9, 7] x) => (float[126, 40] y) {
  wide = Conv<pads = [1, 1, 1, 1]>(x, w, bias)
  active = Relu(wide)
  pixels = Transpose<perm = [0, 2, 3, 1]>(active)
  rows = Flatten<axis = 3>(pixels)
  y = Gemm(rows, dense, shift)
}"""
WEIGHTS = {"w": floats(16, 8, 3, 3), "bias": floats(16), "dense": floats(16, 40), "shift": floats(40)}
IMAGES = floats(2, 8, 9, 7)


@pytest.mark.parametrize(("half", "mnemonic", "digits"), [("float16", "f16", 11), ("bfloat16", "bf16", 8)])
def test_mixed_precision_multiplies_on_tensor_cores(tmp_path: Path, half: str, mnemonic: str, digits: int) -> None:
    [exact] = Compiled(tmp_path, NETWORK, WEIGHTS).run(x=IMAGES)

    model = CUDA.compile(tmp_path, NETWORK, WEIGHTS, flags=[f"--mixed-precision={half}", "--dump-code=asm"])

    kernels = (tmp_path / "model.so.asm").read_text().split(".entry")
    assert sum(f"mma.sync.aligned.m16n8k16.row.col.f32.{mnemonic}." in kernel for kernel in kernels) == 2
    error = np.linalg.norm(model.run(x=IMAGES)[0] - exact) / np.linalg.norm(exact)
    assert 2.0 ** -(digits + 4) < error < 2.0 ** -(digits - 1)


def test_a_large_product_copies_ahead_and_spills_nothing(tmp_path: Path) -> None:
    graph = "g (float16[4096, 4096] a, float16[4096, 4096] b) => (float16[4096, 4096] y) { y = MatMul(a, b) }"
    Compiled(tmp_path, graph, target="cuda", flags=["--dump-code=asm"])
    listing = (tmp_path / "model.so.asm").read_text()
    assert "cp.async.wait_group 1" in listing
    assert re.findall(r"(\d+) bytes spill stores", listing) == ["0", "0"]


def test_libraries_take_what_they_know(tmp_path: Path) -> None:
    model = CUDA.compile(tmp_path, NETWORK, WEIGHTS, more="-libs=cublas,cudnn", flags=["--dump-code=tir"])
    host_code = (tmp_path / "model.so.tir").read_text()
    assert "cublas" in host_code
    assert "cudnn" in host_code
    model.check(x=IMAGES)


@pytest.mark.parametrize(
    ("target", "images"),
    [
        ("cuda", ["sm_90", "sm_80", "compute_80", "source"]),
        ("cuda -arch=sm_75", ["sm_75", "compute_75", "source"]),
        ("rocm", ["gfx90a", "gfx942", "gfx1100", "source"]),
        ("vulkan", ["spirv", "source"]),
        ("metal", ["source"]),
    ],
)
def test_an_artifact_has_an_image_for_each_architecture(tmp_path: Path, target: str, images: list[str]) -> None:
    Compiled(tmp_path, NETWORK, WEIGHTS)
    kiln("compile", tmp_path / "model.onnx", "--target", target, "-o", tmp_path / "model.tar")
    assert json.loads(kiln("inspect", tmp_path / "model.tar", "--json"))["gpu"]["images"] == images


def test_weights_can_be_replaced_without_nvrtc(tmp_path: Path) -> None:
    (tmp_path / "new").mkdir()
    new = Compiled(tmp_path / "new", NETWORK, {name: weights[::-1].copy() for name, weights in WEIGHTS.items()})
    model = CUDA.compile(tmp_path, NETWORK, WEIGHTS, flags=["--separate-weights"])

    files = [tmp_path / "model.so", new.folder / "model.onnx", "-o", tmp_path / "model.so.weights"]
    kiln("pack-weights", *files, environment={"KILN_NVRTC": "/nonexistent"})

    model.expect({"x": IMAGES}, new.run(x=IMAGES))


@pytest.mark.parametrize("scale", [1e-8, 1e6])
def test_mixed_precision_spares_weights_that_float16_cannot_hold(tmp_path: Path, scale: float) -> None:
    graph = "g (float[9, 16] x) => (float[9, 8] y) { y = MatMul(x, w) }"
    CUDA.compile(tmp_path, graph, {"w": floats(16, 8, scale=scale)}, flags=["--mixed-precision"]).check(x=floats(9, 16))
