"""`kiln run --trace`."""

import itertools
import json
import os
import pathlib
import resource
from typing import Any

import numpy as np
import onnx
import pytest

from tools.kiln.testing import fail, kiln, save_graph, succeed

SQUARE = "g (float[8, 8] x) => (float[8, 8] z) { [first] y = MatMul(x, x) [second] z = MatMul(y, x) }"
LOOP = """g (float[4] x, int64 count) => (float[4] y) {
  y = Loop(count, "", x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {
    d = Identity(c)
    [step] w = Sin(v)
  }>
}"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def read_trace() -> Any:
    return json.loads(pathlib.Path("trace.json").read_text("ascii"))


def calls_in(trace: Any) -> list[Any]:
    return [event for event in trace["traceEvents"] if event["ph"] == "X"]


def trace_loop(count: int) -> str:
    np.savez("in.npz", x=np.ones(4, np.float32), count=np.int64(count))
    done = kiln("run", save_graph(LOOP), "-i", "in.npz", "--trace", "trace.json")
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_has_an_event_for_each_call() -> None:
    succeed("compile", save_graph(SQUARE))
    succeed("run", "graph.so", "--trace", "trace.json", "-o", "out.npz")

    listed = json.loads(succeed("inspect", "graph.so", "--json"))["entries"][0]["calls"]
    events = calls_in(read_trace())
    assert events[0]["ts"] == 0
    for index, (event, call) in enumerate(zip(events, listed, strict=True)):
        assert event["name"] == call["kernel"]
        assert event["args"] == {
            "call": index,
            "nodes": call["nodes"],
            "flops": call["flops"],
            "bytes": call["bytes"],
            "GFLOP/s": pytest.approx(call["flops"] / event["dur"] / 1e3),
            "GB/s": pytest.approx(call["bytes"] / event["dur"] / 1e3),
        }
    assert "z" in np.load("out.npz")


def test_may_lie_in_a_new_folder_of_outputs() -> None:
    succeed("run", save_graph(SQUARE), "-o", "out", "--trace", "out/trace.json")
    assert sorted(os.listdir("out")) == ["output_0.pb", "trace.json"]


def test_sizes_from_data_have_no_rates() -> None:
    graph = save_graph("g (int64[1] size) => (float[?] y) { ones = ConstantOfShape(size) y = Sin(ones) }")
    np.savez("in.npz", size=np.array([5]))
    succeed("run", graph, "-i", "in.npz", "--trace", "trace.json")
    assert "GB/s" not in calls_in(read_trace())[-1]["args"]


@pytest.mark.parametrize("count", [0, 7])
def test_a_kernel_in_a_loop_appears_for_each_iteration(count: int) -> None:
    trace_loop(count)
    events = calls_in(read_trace())
    assert sum("step" in str(event["args"]["nodes"]) for event in events) == count
    for before, after in itertools.pairwise(events):
        assert before["ts"] + before["dur"] <= after["ts"] + 1e-6


def test_a_long_loop_is_cut_short() -> None:
    assert "note: the trace holds the first 200000 kernel calls" in trace_loop(1_000_000)
    trace = read_trace()
    assert len(calls_in(trace)) == 200_000
    assert trace["otherData"]["omitted_calls"] >= 800_000


def test_names_stay_inert() -> None:
    name = '"}],\\ \n\x1b[2J\u009b é'
    model = onnx.load(save_graph(SQUARE))
    model.graph.node[0].name = name
    pathlib.Path("graph.onnx").write_bytes(model.SerializeToString().replace(b"second", b"secon\xff"))
    succeed("compile", "graph.onnx")
    succeed("run", "graph.so", "--trace", "trace.json")

    listed = json.loads(succeed("inspect", "graph.so", "--json"))["entries"][0]["calls"]
    assert [event["args"]["nodes"] for event in calls_in(read_trace())] == [call["nodes"] for call in listed]
    assert b"\x1b" not in pathlib.Path("trace.json").read_bytes()


def test_a_failure_to_write_either_file_leaves_neither() -> None:
    succeed("compile", save_graph(SQUARE))
    assert "cannot write no/trace.json: No such" in fail("run", "graph.so", "--trace", "no/trace.json", "-o", "out")
    assert "cannot write no/out.npz" in fail("run", "graph.so", "--trace", "trace.json", "-o", "no/out.npz")

    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "cannot write trace.json" in fail("run", "graph.so", "--trace", "trace.json", preexec_fn=limit_file_size)
    assert sorted(os.listdir()) == ["graph.onnx", "graph.so"]


def test_replaces_no_other_file_of_the_command() -> None:
    succeed("compile", save_graph(SQUARE))
    np.savez("in.npz", x=np.ones((8, 8), np.float32))
    command = ("run", "graph.so", "-i", "in.npz", "-o", "out.npz")
    succeed(*command)
    for name in ("graph.so", "in.npz", "out.npz"):
        before = pathlib.Path(name).read_bytes()
        os.symlink(name, name + ".json")
        fail(*command, "--trace", name, exit_code=2)
        assert "would overwrite" in fail(*command, "--trace", name + ".json", exit_code=2)
        assert pathlib.Path(name).read_bytes() == before

    pathlib.Path("trace.json").touch()
    os.symlink("trace.json", "link.npz")
    assert "same file" in fail("run", "graph.so", "-o", "link.npz", "--trace", "trace.json")
    os.rename("graph.so", "graph.json")
    assert "would overwrite" in fail("run", "graph.json", "--trace", "graph.json", exit_code=2)


def test_the_interpreter_has_no_trace() -> None:
    assert "--trace" in fail("run", save_graph(SQUARE), "--device", "interpreter", "--trace", "t.json", exit_code=2)


def test_costs_follow_the_sizes_of_the_run() -> None:
    graph = save_graph("g (float[n,k] x, float[k,5] w) => (float[n,5] z) { z = MatMul(x, w) }")
    succeed("compile", graph, "-o", "graph.so")
    np.savez("in.npz", x=np.ones((3, 7), np.float32), w=np.ones((7, 5), np.float32))
    report = succeed("run", "graph.so", "-i", "in.npz", "--profile", "--json", "--trace", "trace.json")
    for costs in [*json.loads(report)["calls"], calls_in(read_trace())[0]["args"]]:
        assert (costs["flops"], costs["bytes"]) == (2 * 3 * 7 * 5, 4 * (21 + 35 + 15))
