"""Command lines as tvmc's users write them."""

import json
import pathlib

import numpy as np
import pytest

from tools.kiln.testing import kiln, save_graph, succeed


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)
    save_graph(
        "g (float[b, 3] data, float[b, 3] more) => (float[b, 3] negated, float[b, 3] sum)"
        "{ negated = Neg(data) sum = Add(data, more) }"
    )


def test_compiles_and_runs_with_tvmcs_names_and_defaults() -> None:
    succeed(
        "tvmc",
        "-vv",
        "compile",
        "graph.onnx",
        "--target",
        "llvm",
        "--input-shapes",
        "data:[0, 3] more:[-1,3]",
        "--dump-code=relay,ll",
    )
    assert {path.name for path in pathlib.Path().glob("module*")} == {"module.tar", "module.tar.relay", "module.tar.ll"}
    np.savez("in.npz", data=np.array([[3, 1, 2]], "f"))
    printed = succeed(
        "tvmc", "run", "-i", "in.npz", "--fill", "ones", "-o", "out", "module.tar", "--print-time", "--print-top", 2
    )

    outputs = np.load("out.npz")
    assert {name: array.tolist() for name, array in outputs.items()} == {
        "output_0": [[-3, -1, -2]],
        "output_1": [[4, 2, 3]],
    }
    title, header, times, *top = printed.splitlines()
    assert (title, header) == (
        "Execution time summary:",
        " ".join(f"{name + ' (ms)':^12}" for name in ["mean", "median", "max", "min", "std"]),
    )
    assert len([float(time) for time in times.split()]) == 5
    assert [[float(word) for word in row.strip(" []").split()] for row in top] == [[1, 2], [-1, -2]]


def test_takes_a_target_in_parts_or_from_a_file() -> None:
    pathlib.Path("target.json").write_text('{"kind": "llvm", "mtriple": "aarch64-linux-gnu", "mcpu": "cortex-a72"}')
    parts = ["--target=llvm", "--target-llvm-mtriple", "aarch64-linux-gnu", "--target-llvm-mcpu=cortex-a72"]
    for options in [parts, ["--target", "target.json"]]:
        needless = ["--cross-compiler", "aarch64-linux-gnu-gcc", "--desired-layout", "NHWC", "NCHW"]
        done = kiln(
            "tvmc", "compile", *needless, *options, "-O3", "-opackage", "--disabled-pass", "AlterOpLayout", "graph.onnx"
        )
        assert done.returncode == 0, done.stderr
        assert "--cross-compiler is ignored" in done.stderr
        assert "no pass `AlterOpLayout`" in done.stderr
        assert "-mcpu=cortex-a72" in json.loads(succeed("inspect", "package", "--json"))["target"]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 1, "usage:"),
        ("build graph.onnx", 2, "invalid choice: `build`"),
        ("compile", 2, "expected a FILE"),
        ("compile graph.onnx --out x", 2, "ambiguous option"),
        ("compile graph.onnx -f zip", 2, "invalid choice: `zip`"),
        ("run module.tar --repeat x", 2, "expected a number"),
        ("compile absent.onnx", 4, "Error: "),
        ("compile graph.onnx --target hexagon", 4, "Error: target `hexagon`"),
        ("compile graph.onnx --target cuda --target-cuda-arch sm_1", 4, "unknown architecture `sm_1`"),
        ("compile graph.onnx --target-cuda-arch sm_80", 4, "is not for the kind of this target, llvm"),
        (
            "compile graph.onnx --mixed-precision-acc-type float16",
            4,
            "Error: --mixed-precision-acc-type is not supported",
        ),
        ("run graph.onnx", 4, "Error: expected what `kiln tvmc compile` writes"),
    ],
)
def test_exits_as_tvmc_does(line: str, code: int, message: str) -> None:
    done = kiln("tvmc", *line.split())
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
