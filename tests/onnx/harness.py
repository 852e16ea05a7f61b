"""Compiles small models with `kiln` and holds their results against ONNX Runtime's."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnx.reference
import onnxruntime

KILN = Path("tools/kiln/kiln").absolute()
LIMIT_NOTE = "note: this is a limit of Kiln"
TARGETS = ["llvm", "llvm -mcpu=haswell"]

Arrays = Mapping[str, np.ndarray]


class RefusedError(Exception):
    """`kiln` exited with 1 and a message, as it does for anything wrong with a model or an input."""


class UnsupportedError(RefusedError):
    """`kiln compile` declined, on purpose, something that ONNX allows."""


def kiln(*words: object, environment: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(
        [KILN, *map(str, words)],
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
    )
    if done.returncode == 1 and done.stderr.startswith("error:"):
        is_deliberate = words[0] == "compile" and done.stderr.splitlines()[-1].startswith(LIMIT_NOTE)
        raise (UnsupportedError if is_deliberate else RefusedError)(done.stderr.strip())
    assert done.returncode == 0, f"kiln {words[0]} exits with {done.returncode}: {done.stderr}"
    return done.stdout


def run_here(*words: object) -> None:
    kiln("run", *words)


def floats(*shape: int, scale: float = 1) -> np.ndarray:
    """Normal noise that depends on the shape and on nothing else."""
    return np.asarray(np.random.default_rng(shape).normal(size=shape) * scale, np.float32)


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class Compiled:
    """A graph in ONNX's text syntax, with `weights` as its initializers, loaded in both engines."""

    def __init__(
        self,
        folder: Path,
        graph: str,
        weights: Arrays | None = None,
        *,
        target: str = "llvm",
        input_shapes: str = "",
        opset: int = 19,
        flags: Sequence[str] = (),
        run: Callable[..., None] = run_here,
    ) -> None:
        self.folder = folder
        self._run = run
        others = "".join(f', "{domain}": 1' for domain in ["ai.onnx.preview", "com.microsoft"] if domain in graph)
        self.model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}{others}]> {graph}')
        for name, value in (weights or {}).items():
            self.model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        onnx.save(self.model, folder / "model.onnx")
        shapes = ["--input-shapes", input_shapes] if input_shapes else []
        kiln("compile", folder / "model.onnx", "--target", target, "-o", folder / "model.so", *shapes, *flags)

    def run(self, **inputs: np.ndarray) -> Sequence[np.ndarray]:
        np.savez(self.folder / "in.npz", allow_pickle=False, **inputs)
        self._run(self.folder / "model.so", "--inputs", self.folder / "in.npz", "--outputs", self.folder / "out.npz")
        with np.load(self.folder / "out.npz") as outputs:
            return [outputs[output.name] for output in self.model.graph.output]

    def check(self, **inputs: np.ndarray) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.expect(inputs, onnxruntime.InferenceSession(self.model.SerializeToString(), options).run(None, inputs))

    def check_with_reference(self, **inputs: np.ndarray) -> None:
        """For what ONNX Runtime lacks, or does otherwise than the standard."""
        self.expect(inputs, onnx.reference.ReferenceEvaluator(self.model).run(None, inputs))

    def expect(self, inputs: Arrays, expected: Sequence[np.ndarray]) -> None:
        """Sums may be reordered, so the error that is allowed grows with the largest result."""
        for output, got, want in zip(self.model.graph.output, self.run(**inputs), expected, strict=True):
            noise = 1e-5 * np.abs(want[np.isfinite(want)]).max(initial=0) if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=noise, strict=True, err_msg=output.name)
