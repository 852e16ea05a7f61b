"""A model compiled once by the `kiln` command, and ONNX Runtime on the same file."""

import pathlib
import subprocess

import numpy as np
import onnxruntime

from tests.gpu.gpus import Gpu

KILN = "tools/kiln/kiln"
MAX_ERROR = 1e-4


def assert_agree(actual: np.ndarray, expected: np.ndarray, title: str) -> None:
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    error = np.max(np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1))
    print(f"\n{title}{list(actual.shape)}: largest relative error {error:.1e}")
    assert error <= MAX_ERROR


class Artifact:
    def __init__(self, model: pathlib.Path, folder: pathlib.Path) -> None:
        self._model = model
        self._folder = folder
        self._reference = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        subprocess.check_call([KILN, "compile", model, "-o", folder / "model.so"])

    def run_and_compare(self, inputs: dict[str, np.ndarray], output: str) -> tuple[np.ndarray, np.ndarray]:
        """Returns Kiln's result and ONNX Runtime's, after checking that each vector along the last axis agrees."""
        inputs_file, outputs_file = self._folder / "inputs.npz", self._folder / "outputs.npz"
        np.savez(inputs_file, **inputs)
        command = [KILN, "run", self._folder / "model.so", "--inputs", inputs_file, "--outputs", outputs_file]
        subprocess.check_call(command, stdout=subprocess.DEVNULL)
        actual = np.load(outputs_file)[output]
        [expected] = self._reference.run([output], inputs)
        assert_agree(actual, expected, output)
        return actual, expected

    def compare_with_cpu(self, gpu: Gpu, inputs: dict[str, np.ndarray], output: str) -> None:
        on_cpu, _ = self.run_and_compare(inputs, output)
        files = ["--inputs", self._folder / "inputs.npz", "--outputs", self._folder / "gpu.npz"]
        gpu.run(self._model, "--target", gpu.target, *files)
        assert_agree(np.load(self._folder / "gpu.npz")[output], on_cpu, f"on {gpu.target}, {output}")
