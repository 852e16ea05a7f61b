"""Random graphs must give the same results compiled, interpreted as they were imported, and in ONNX Runtime.

KILN_SEEDS says how many, and KILN_FIRST_SEED where to start. A graph that fails is left among the test's outputs, for
`kiln compare`.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.onnx.harness import TARGETS, kiln
from tests.random_graphs import control_steps, layer_steps, quantized_steps, sequence_steps  # noqa: F401
from tests.random_graphs.graph import Graph, Tensor
from tests.random_graphs.steps import grow, new_input

FIRST_SEED = int(os.environ.get("KILN_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("KILN_SEEDS", "10")))


def random_graph(seed: int) -> Graph:
    g = Graph(seed)
    g.attempt(new_input)
    grow(g, g.randint(2, 9))
    return g


def run(folder: Path, *options: str) -> dict[str, np.ndarray]:
    kiln("run", folder / "model.onnx", "--inputs", folder / "in.npz", "--outputs", folder / "out.npz", *options)
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)


def assert_same(got: np.ndarray, want: np.ndarray, output: Tensor, what: str) -> None:
    """What no rounding reaches has no spread, and must be equal."""
    message = f"{output.name}: {what}"
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=0, atol=output.spread(), strict=True, err_msg=message)
    else:
        np.testing.assert_array_equal(got, want, strict=True, err_msg=message)


@pytest.mark.parametrize("seed", SEEDS)
def test_graph(tmp_path: Path, seed: int) -> None:
    graph = random_graph(seed)
    model, outputs = graph.finish()
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", **{tensor.name: tensor.value for tensor in graph.inputs})
    try:
        interpreted = run(tmp_path, "--device", "interpreter")
        compiled = run(tmp_path, "--target", TARGETS[seed % len(TARGETS)])
        for output in outputs:
            assert_same(interpreted[output.name], output.value, output, "the interpreter against ONNX Runtime")
            assert_same(compiled[output.name], interpreted[output.name], output, "compiled against interpreted")
            assert_same(compiled[output.name], output.value, output, "compiled against ONNX Runtime")
    except Exception:
        shutil.copytree(tmp_path, Path(os.environ["TEST_UNDECLARED_OUTPUTS_DIR"]) / str(seed), dirs_exist_ok=True)
        raise
    shutil.rmtree(tmp_path)
