"""The manual's schedules for GPUs, run as it gives them."""

import re
from pathlib import Path

import numpy as np

from tests.gpu.gpus import GPUS, Gpu
from tests.onnx.harness import floats, kiln

MANUAL = Path("docs/schedules.md").read_text()


def run_section(title: str, gpu: Gpu, folder: Path, **inputs: np.ndarray) -> np.ndarray:
    """Applies the section's first trace to the last script before it."""
    trace_start = MANUAL.index("```python trace", MANUAL.index(f"## {title}\n"))
    (folder / "script.py").write_text(re.findall(r"```python script\n(.*?)```", MANUAL[:trace_start], re.DOTALL)[-1])
    (folder / "trace.py").write_text(MANUAL[trace_start:].split("\n", 1)[1].split("```")[0])
    kiln("opt", folder / "script.py", "--trace", folder / "trace.py", "-o", folder / "scheduled.py")
    np.savez(folder / "in.npz", **inputs)
    gpu.run(folder / "scheduled.py", "--target", gpu.target, "--inputs", folder / "in.npz", "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


def test_a_cooperative_fetch(tmp_path: Path, gpu: Gpu) -> None:
    a, b = np.round(floats(2, 128, 128, scale=3))
    result = run_section("Caches and GPU threads", gpu, tmp_path, A=a, B=b)
    np.testing.assert_array_equal(result, np.maximum(a @ b, 0))


def test_tensor_cores(tmp_path: Path) -> None:
    a, b = np.round(floats(2, 64, 64, scale=3))
    result = run_section("Tensor cores", GPUS["cuda"], tmp_path, A=a.astype(np.float16), B=b.astype(np.float16))
    np.testing.assert_array_equal(result, a @ b.T)


def test_a_reduction_over_threads(tmp_path: Path, gpu: Gpu) -> None:
    x = np.round(floats(6, 1000, scale=3))
    np.testing.assert_array_equal(run_section("A reduction over threads", gpu, tmp_path, X=x), x.sum(axis=1))


def test_a_sum_that_all_threads_share_is_made_once(tmp_path: Path, gpu: Gpu) -> None:
    (tmp_path / "script.py").write_text("""
@T.prim_func
def pairs(A: T.Buffer((8, 16), "float32"), C: T.Buffer((8, 8), "float32")):
    for i in T.thread_binding(8, thread="threadIdx.y"):
        for j in T.thread_binding(8, thread="threadIdx.x"):
            sums = T.alloc_buffer((8,), "float32", scope="shared")
            for row in range(8):
                sums[row] = T.float32(0)
                for k in range(16):
                    sums[row] = sums[row] + A[row, k]
            C[i, j] = sums[i] + sums[j]
""")
    a = np.round(floats(8, 16, scale=3))
    np.save(tmp_path / "a.npy", a)
    gpu.run(tmp_path / "script.py", "--target", gpu.target, "-i", tmp_path / "a.npy", "-o", tmp_path / "c.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), np.add.outer(a.sum(axis=1), a.sum(axis=1)))
