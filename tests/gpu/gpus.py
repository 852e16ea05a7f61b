"""Each GPU target, and what runs it on a machine that has only a CPU."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from tests.onnx.harness import Arrays, Compiled, kiln

REPOSITORIES = Path("..").absolute()
LAVAPIPE = (REPOSITORIES / "lavapipe/lib/libvulkan.so.1").resolve().parents[1]
POCL = (REPOSITORIES / "pocl/lib/libOpenCL.so.1").resolve().parents[1]

os.environ |= {
    "KILN_CLANG": str(REPOSITORIES / "toolchain/bin/clang"),
    "KILN_GLSLANG": str(REPOSITORIES / "glslang/bin/glslang"),
    "KILN_NVRTC": str(REPOSITORIES / "cuda/lib/libnvrtc.so.12"),
}

VULKAN_DRIVER = {
    "LD_LIBRARY_PATH": str(LAVAPIPE / "lib"),
    "VK_DRIVER_FILES": str(LAVAPIPE / "share/vulkan/icd.d/lvp_icd.x86_64.json"),
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_PATH": str(LAVAPIPE / "share/vulkan/explicit_layer.d"),
    "VK_LAYER_REPORT_FLAGS": "error,warn,info",
    "VK_LAYER_VALIDATE_SYNC": "1",
}
OPENCL_DRIVER = {"LD_LIBRARY_PATH": str(POCL / "lib"), "OCL_ICD_VENDORS": str(POCL / "etc/OpenCL/vendors")}


@dataclasses.dataclass(frozen=True)
class Gpu:
    target: str
    device: str = "emulator"
    driver: dict[str, str] = dataclasses.field(default_factory=dict)

    def run(self, *words: object) -> None:
        printed = kiln("run", *words, "--device", self.device, environment=self.driver)
        if self.device == "vulkan":
            assert "Khronos Validation Layer Active" in printed
            assert "Validation Error" not in printed, printed
            assert "Validation Warning" not in printed, printed

    def compile(
        self, folder: Path, graph: str, weights: Arrays | None = None, *, more: str = "", **options: Any
    ) -> Compiled:
        return Compiled(folder, graph, weights, target=f"{self.target} {more}", run=self.run, **options)


GPUS = {
    "cuda": Gpu("cuda -arch=sm_80"),
    "metal": Gpu("metal -mtriple=native"),
    "opencl": Gpu("opencl", "opencl", OPENCL_DRIVER),
    "rocm": Gpu("rocm -mcpu=gfx90a"),
    "vulkan": Gpu("vulkan", "vulkan", VULKAN_DRIVER),
}
