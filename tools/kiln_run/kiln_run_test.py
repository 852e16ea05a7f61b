import pathlib
import subprocess

import ml_dtypes
import numpy as np
import pytest

from tools.kiln.testing import save_graph, succeed

RUNNER = pathlib.Path("tools/kiln_run/kiln-run").absolute()
A = np.arange(6, dtype="f").reshape(2, 3)


@pytest.fixture(autouse=True)
def artifact(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)
    succeed(
        "compile",
        save_graph(
            "g (float[n, 3] a, float[n, 3] b) => (float[n, 3] sum, bool[n, 3] less)"
            "{ sum = Add(a, b) less = Less(a, b) }"
        ),
    )


def run(*args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([RUNNER, *args], capture_output=True, text=True, check=False, env={})


def test_reads_and_writes_numpys_archives() -> None:
    np.savez("in.npz", a=A)
    done = run("graph.so", "--inputs=in.npz", "--fill-mode", "ones", "-o", "out.npz", "--print-time", "--threads", "1")
    assert "sum  float32[2, 3]" in done.stdout
    assert "ms median on 1 thread " in done.stdout
    np.testing.assert_array_equal(np.load("out.npz")["sum"], A + 1, strict=True)
    np.testing.assert_array_equal(np.load("out.npz")["less"], A < 1, strict=True)


def test_packs_narrow_elements() -> None:
    pathlib.Path("copy.py").write_text('@R.function\ndef main(x: R.Tensor((3,), "int4")):\n    return x\n')
    succeed("compile", "copy.py")
    np.save("x.npy", np.array([-8, 7, 1], ml_dtypes.int4))
    assert run("copy.so", "-i", "x.npy", "-o", "y.npy").stderr == ""
    assert np.load("y.npy").view(ml_dtypes.int4).tolist() == [-8, 7, 1]


@pytest.mark.parametrize(
    ("arrays", "error"),
    [
        ({"a": A}, "lacks input `b`"),
        ({"a": A, "b": A, "c": A}, "c.npy is no input"),
        ({"a": A, "b": A.astype("d")}, "input `b`: expected float32[n, 3], got float64[2, 3]"),
        ({"a": A, "b": np.asfortranarray(A)}, "Fortran order"),
    ],
)
def test_says_what_is_wrong_with_the_inputs(arrays, error) -> None:
    np.savez("in.npz", **arrays)
    pathlib.Path("out.npz").write_text("earlier")
    done = run("graph.so", "-i", "in.npz", "-o", "out.npz")
    assert (done.returncode, done.stdout, done.stderr[:7]) == (1, "", "error: ")
    assert error in done.stderr
    assert pathlib.Path("out.npz").read_text() == "earlier"


def test_refuses_damaged_archives_and_wrong_usage() -> None:
    np.savez_compressed("in.npz", a=A, b=A)
    assert "compressed" in run("graph.so", "-i", "in.npz").stderr
    np.savez("in.npz", a=A, b=A)
    assert "would overwrite" in run("graph.so", "-i", "in.npz", "-o", "in.npz").stderr
    whole = pathlib.Path("in.npz").read_bytes()
    for damaged in [whole[:10], whole[:100], whole.replace(A.tobytes(), (A + 1).tobytes())]:
        pathlib.Path("in.npz").write_bytes(damaged)
        assert "damaged" in run("graph.so", "-i", "in.npz").stderr
    for args in [
        [],
        ["graph.so", "--threads", "0"],
        ["graph.so", "--what"],
        ["graph.so", "-o"],
        ["graph.so", "-o", "x.txt"],
    ]:
        assert run(*args).returncode == 2
