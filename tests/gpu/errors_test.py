"""What a user sees on a machine that lacks something."""

import ctypes.util
from pathlib import Path

import pytest

from tests.gpu.gpus import GPUS, OPENCL_DRIVER, VULKAN_DRIVER
from tests.onnx.harness import Compiled, RefusedError, UnsupportedError, kiln

NEGATE = "g (float[3] x) => (float[3] y) { y = Neg(x) }"


def test_a_missing_driver_is_named(tmp_path: Path) -> None:
    assert ctypes.util.find_library("Metal") is None
    GPUS["metal"].compile(tmp_path, NEGATE)
    with pytest.raises(RefusedError, match="Metal is not installed"):
        kiln("run", tmp_path / "model.so")


@pytest.mark.parametrize(
    ("kind", "driver", "message"),
    [
        ("vulkan", VULKAN_DRIVER | {"VK_DRIVER_FILES": "/nonexistent.json"}, "no Vulkan driver is installed"),
        ("opencl", OPENCL_DRIVER | {"OCL_ICD_VENDORS": "/nonexistent"}, "no OpenCL"),
    ],
)
def test_a_missing_device_is_named(tmp_path: Path, kind: str, driver: dict[str, str], message: str) -> None:
    GPUS[kind].compile(tmp_path, NEGATE)
    with pytest.raises(RefusedError, match=message):
        kiln("run", tmp_path / "model.so", environment=driver)
    with pytest.raises(RefusedError, match="device 3; the last is 0"):
        kiln("run", tmp_path / "model.so", "--device", f"{kind}:3", environment=GPUS[kind].driver)


def test_a_missing_compiler_is_named(tmp_path: Path) -> None:
    Compiled(tmp_path, NEGATE)
    for target, variable in [("cuda", "KILN_NVRTC"), ("rocm", "KILN_CLANG"), ("vulkan", "KILN_GLSLANG")]:
        with pytest.raises(RefusedError, match=variable):
            kiln(
                "compile",
                tmp_path / "model.onnx",
                "--target",
                target,
                "-o",
                tmp_path / "gpu.so",
                environment={variable: "/nonexistent"},
            )
        assert not (tmp_path / "gpu.so").exists()


def test_an_artifact_runs_only_on_its_kind_of_device(tmp_path: Path) -> None:
    Compiled(tmp_path, NEGATE)
    with pytest.raises(RefusedError, match="compiled for cpu, so it cannot run on --device emulator"):
        kiln("run", tmp_path / "model.so", "--device", "emulator")
    GPUS["vulkan"].compile(tmp_path, NEGATE)
    with pytest.raises(RefusedError, match="lavapipe"):
        kiln("run", tmp_path / "model.so", "--device", "emulator")


def test_a_kernel_too_large_for_the_device_is_refused_with_the_remedy(tmp_path: Path) -> None:
    graph = """g (float[64, 256] q, float[256, 64] k, float[64, 256] v) => (float[64, 256] y) {
      s = MatMul(q, k)  p = Softmax(s)  y = MatMul(p, v) }"""
    GPUS["vulkan"].compile(tmp_path, graph, more="-max_shared_memory_per_block=200000")
    with pytest.raises(RefusedError, match="add -max_shared_memory_per_block=32768"):
        GPUS["vulkan"].run(tmp_path / "model.so")


def test_metal_refuses_float64(tmp_path: Path) -> None:
    with pytest.raises(UnsupportedError, match="float64"):
        GPUS["metal"].compile(tmp_path, NEGATE.replace("float", "double"))
