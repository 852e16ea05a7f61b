"""kiln.mjs, as a program would use it."""

import json
import pathlib

import numpy as np
import pytest

from tests.shipping import models
from tests.shipping.machines import NODE, call
from tools.kiln.testing import save_graph, succeed

PRELUDE = """
import { readFileSync as read } from "node:fs";
import { load } from "./kiln.mjs";
const floats = (...values) => ({ data: new Float32Array(values), shape: [values.length] });
const plain = (_, value) => (ArrayBuffer.isView(value) ? Array.from(value, Number) : value);
const outcome = async (call) => call().catch((error) => `${error.name}: ${error.message}`);
const outcomes = [];
for (const call of CALLS) outcomes.push(await outcome(call));
console.log(JSON.stringify(outcomes, plain));
"""


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)


def outcomes(*expressions: str) -> list:
    calls = ", ".join(f"async () => {expression}" for expression in expressions)
    pathlib.Path("main.mjs").write_text(PRELUDE.replace("CALLS", f"[{calls}]"))
    return json.loads(call(NODE, "main.mjs"))


def test_checks_each_call_and_recovers() -> None:
    graph = save_graph("g (float[n] x, float[n] y, int32[1] i) => (float[1] z) { s = Add(x, y) z = Gather(s, i) }")
    succeed("compile", graph, "--target", "wasm32", "--input-shapes", "x:[n:1..3] y:[n]")
    run = "model.run({{ x: {}, y: {}, i: {{ data: new Int32Array([{}]), shape: [1] }} }})".format
    results = outcomes(
        '(globalThis.model = await load(read("graph.wasm"))).inputs.map((input) => input.shape)',
        run("floats(1, 2)", "floats(1)", 0),
        run("floats(1, 2, 3, 4)", "floats(1, 2, 3, 4)", 0),
        run("[1]", "floats(1)", 0),
        run("{ ...floats(1), shape: [2] }", "floats(1)", 0),
        run("floats(1)", "floats(1)", 5),
        "model.run({ w: floats(1) })",
        run("floats(1, 2)", "floats(10, 20)", 1),
        'load(read("graph.onnx"))',
    )
    assert results[0] == [["n"], ["n"], [1]]
    assert results[1] == "RangeError: input `y`: expected the shape [n:1..3 = 2], got [1]"
    assert results[2].startswith("RangeError: input `x`: expected the shape [n:1..3")
    assert results[3].startswith("TypeError: input `x`: expected { data: Float32Array")
    assert results[4] == "RangeError: input `x`: 1 elements do not make the shape [2]"
    assert results[5].startswith("RangeError")
    assert "5" in results[5]
    assert results[6].startswith("TypeError: there is no input `w`")
    assert results[7] == {"z": {"data": [22], "shape": [1]}}
    assert "not a Kiln artifact" in results[8]


def test_passes_sequences_and_optionals() -> None:
    graph = """g (seq(float[]) s, optional(float[1]) o, float[2] x)
        => (seq(float[]) t, bool has, optional(float[1]) p) {
        t = SequenceInsert(s, x)  has = OptionalHasElement(o)  p = Identity(o) }"""
    succeed("compile", save_graph(graph), "--target", "wasm32")
    absent, given = outcomes(
        '(await load(read("graph.wasm"))).run({ s: [floats(1)], x: floats(2, 3) })',
        '(await load(read("graph.wasm"))).run({ s: [], o: floats(7), x: floats(2, 3) })',
    )
    assert [item["data"] for item in absent["t"]] == [[1], [2, 3]]
    assert (absent["has"]["data"], absent["p"]) == ([0], None)
    assert (len(given["t"]), given["has"]["data"], given["p"]["data"]) == (1, [1], [7])


def test_takes_only_its_own_separate_weights(tmp_path) -> None:
    for name, size in [("a", 2), ("b", 3)]:
        model = models.save(
            tmp_path / f"{name}.onnx", f"g (float[{size}] x) => (float[{size}] y) {{ y = Mul(x, w) }}", {"w": (size,)}
        )
        succeed("compile", model, "--target", "wasm32", "--separate-weights")
    own, other, none = outcomes(
        '(await load(read("a.wasm"), { weights: read("a.wasm.weights") })).run({ x: floats(1, 1) }).y.data',
        'load(read("a.wasm"), { weights: read("b.wasm.weights") })',
        'load(read("a.wasm"))',
    )
    assert own == models.reference(tmp_path / "a.onnx", {"x": np.ones(2, "f")}).tolist()
    assert "made for another artifact" in other
    assert "kept apart" in none
