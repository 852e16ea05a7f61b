"""The kinds of artifact, their levels, and weights that are kept apart."""

import json
import os
import pathlib
import tarfile

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from tools.kiln.testing import fail, save_graph, succeed

LEVELS = "x86-64-v2,x86-64-v3,x86-64-v4"
GRAPH = """<ir_version: 9, opset_import: ["": 20]> g (float[n, 96, 6, 6] x) => (float[n, 96] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, dense)
    b = BatchNormalization(a, gain, shift, mean, variance)
    c = Conv<group = 96>(b, depthwise)
    d = Mul(c, factor)
    e = Flatten(d)
    y = MatMul(e, head)
}"""
SHAPES = {"dense": (96, 96, 3, 3), "depthwise": (96, 1, 3, 3), "head": (1536, 96)} | dict.fromkeys(
    ["gain", "shift", "mean"], (96,)
)
X = np.random.default_rng(0).normal(size=(3, 96, 6, 6)).astype("f")


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)


def save(name: str, seed: int = 0, factor: float = 0.5, graph: str = GRAPH) -> str:
    random = np.random.default_rng(seed)
    weights = {key: random.normal(0, 0.1, shape) for key, shape in SHAPES.items()}
    weights |= {"variance": random.uniform(1, 2, 96), "factor": np.array(factor)}
    model = onnx.parser.parse_model(graph)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(value.astype("f"), key) for key, value in weights.items()
    )
    onnx.save(model, name)
    return name


def assert_computes(model: str, *run: str) -> None:
    np.save("x.npy", X)
    succeed("run", *run, "-i", "x.npy", "-o", "y.npy")
    [expected] = onnxruntime.InferenceSession(model).run(None, {"x": X})
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-5 * np.abs(expected).max())


def inspect(artifact: str) -> dict:
    return json.loads(succeed("inspect", artifact, "--json"))


@pytest.mark.parametrize("options", [[], ["--target", LEVELS], ["--strict-math", "--input-shapes", "x:[3,96,6,6]"]])
def test_other_weights_serve_the_same_code(options) -> None:
    succeed("compile", save("old.onnx"), "--separate-weights", "-o", "model.so", *options)
    assert_computes("old.onnx", "model.so")
    succeed("pack-weights", "model.so", save("new.onnx", seed=1), "-o", "new.weights")
    assert_computes("new.onnx", "model.so", "--weights", "new.weights")
    pathlib.Path("new.weights").rename("model.so.weights")
    assert_computes("new.onnx", "model.so")


def test_a_lone_bias_or_slope_is_a_weight_too() -> None:
    text = """g (float[n, 96, 6, 6] x) => (float[n, 1] y) <float[1] slope = {%s}, float[1] bias = {%s}> {
        a = PRelu(x, slope)  b = Flatten(a)  c = ReduceMean<axes = [1]>(b)  w = Constant<value = float[1, 1] {%s}>()
        y = Gemm(c, w, bias) }"""
    for name, values in [("old.onnx", (0.25, 0.5, 3)), ("new.onnx", (0.3, -2, 4))]:
        onnx.save(onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 17]>' + text % values), name)
    succeed("compile", "old.onnx", "-o", "model.tar")
    succeed("pack-weights", "model.tar", "new.onnx", "-o", "new.weights")
    assert_computes("new.onnx", "model.tar", "--weights", "new.weights")


def test_refuses_weights_that_need_other_code() -> None:
    succeed("compile", save("old.onnx"), "--separate-weights", "-o", "model.so")
    pack = ["pack-weights", "model.so", "new.onnx", "-o", "new.weights"]
    save("new.onnx", factor=0.25, graph=GRAPH.replace("Mul(c, factor)", "Max(c, factor)"))
    assert "new.onnx does not fit the artifact: it needs other code" in fail(*pack)
    succeed("compile", "new.onnx", "--separate-weights", "-o", "other.so")
    assert "made for another artifact" in fail("run", "model.so", "--weights", "other.so.weights")
    save("new.onnx", factor=0.75, graph=GRAPH.replace("Mul(c, factor)", "Max(c, factor)"))
    assert "constant of one element" in fail("pack-weights", "other.so", "new.onnx", "-o", "new.weights")
    save("new.onnx", graph=GRAPH.replace("[n,", "[2,"))
    assert "it is (x: float32[2, 96, 6, 6])" in fail(*pack)
    assert not pathlib.Path("new.weights").exists()

    succeed("compile", "old.onnx", "-o", "model.so")
    assert "holds its own weights" in fail(*pack)
    assert "holds its own weights" in fail("run", "model.so", "--weights", "other.so.weights")


def test_notices_a_pack_that_is_missing_or_damaged() -> None:
    succeed("compile", save("model.onnx"), "--separate-weights")
    pack = pathlib.Path("model.so.weights")
    contents = bytearray(pack.read_bytes())
    contents[5000] ^= 1
    pack.write_bytes(contents)
    assert "fail the checksum" in fail("run", "model.so")
    pack.unlink()
    assert "model.so.weights: No such file" in fail("run", "model.so")


@pytest.mark.parametrize(
    ("options", "other"),
    [(["--separate-weights"], "model.so.weights"), (["-f", "a"], "model.h"), (["--target", "wasm32"], "kiln.mjs")],
)
def test_replaces_only_its_own_files_beside_the_output(options, other) -> None:
    model = save_graph("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    pathlib.Path(model).rename("model.onnx")
    for _ in range(2):
        succeed("compile", "model.onnx", *options)
    pathlib.Path(other).write_text("the user's")
    assert f"cannot write {other}" in fail("compile", "model.onnx", *options)
    assert pathlib.Path(other).read_text() == "the user's"


def test_a_bundle_runs_packed_or_unpacked() -> None:
    succeed("compile", save("model.onnx"), "-o", "model.tar")
    assert_computes("model.onnx", "model.tar")
    with tarfile.open("model.tar") as bundle:
        assert bundle.getnames() == ["model.so", "model.so.weights"]
        bundle.extractall("unpacked", filter="data")
    assert_computes("model.onnx", "unpacked/model.so")
    with tarfile.open("again.tar", "w") as bundle:
        bundle.add("unpacked")
    assert_computes("model.onnx", "again.tar")


def test_levels_share_one_copy_of_the_weights() -> None:
    for name, target in [("one.so", "x86-64-v4"), ("three.so", LEVELS)]:
        succeed("compile", save("model.onnx"), "--target", target, "--separate-weights", "-o", name)
    assert len(inspect("three.so")["higher_levels"]) == 2
    assert inspect("three.so")["separate_weight_bytes"] == inspect("one.so")["separate_weight_bytes"]
    assert_computes("model.onnx", "three.so")


@pytest.mark.parametrize(
    ("target", "output"),
    [
        (LEVELS, "m.so"),
        ("llvm", "m.a"),
        ("riscv64", "m.tar"),
        ("wasm32", "m.wasm"),
        ("apple-m1", "m.dylib"),
        ("apple-m1", "m.a"),
    ],
)
def test_equal_inputs_give_equal_bytes(target, output) -> None:
    def keep_to_one_cpu() -> None:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    for folder, confine in [("here", keep_to_one_cpu), ("far away", None)]:
        pathlib.Path(folder).mkdir()
        succeed(
            "compile",
            save(f"{folder}/m.onnx"),
            "--target",
            f"{target} -num-cores=2",
            "-o",
            f"{folder}/{output}",
            preexec_fn=confine,
        )
    assert pathlib.Path("here", output).read_bytes() == pathlib.Path("far away", output).read_bytes()
    assert inspect(f"here/{output}")["entries"][0]["inputs"][0]["name"] == "x"


def test_bounded_sizes_bound_the_arena() -> None:
    def arena(batch: str) -> int | None:
        succeed("compile", save("model.onnx"), "--input-shapes", f"x:[{batch},96,6,6]")
        return inspect("model.so")["entries"][0]["max_arena_bytes"]

    assert arena("n") is None
    assert 8 * 1536 * 4 <= arena("n:1..8") < arena("n:1..16")
    assert "at most" in succeed("inspect", "model.so")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["-o", "m.dylib"], "a shared library ends in .so"),
        (["--target", "wasm32", "-o", "m.a"], "a shared library ends in .wasm, and a bundle"),
        (["-o", "m.a", "--name", "a;b"], "only letters, digits and _"),
        (["--name", "a"], "only for a static library"),
    ],
)
def test_refuses_an_output_that_cannot_be(options, complaint) -> None:
    assert complaint in fail("compile", "model.onnx", *options, exit_code=2)
