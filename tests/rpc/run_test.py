"""`kiln run` on another machine."""

import json
import shlex
import socket
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.rpc import scripts
from tests.rpc.farm import KILN_RPC, eventually
from tests.rpc.protocol import Peer, greet
from tests.shipping import models
from tests.shipping.machines import Emulated
from tools.kiln.testing import fail, succeed


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_run(model: Path, inputs: models.Arrays, file: object, *options: object) -> dict:
    np.savez("in.npz", **inputs)
    report = json.loads(succeed("run", file, "-i", "in.npz", "-o", "out.npy", "--json", *options))
    models.check(np.load("out.npy"), models.reference(model, inputs))
    return report


def test_a_model_is_compiled_for_the_device_and_measured_there(server, tmp_path):
    model, inputs = models.text(tmp_path)
    measures = ["--print-time", "--profile", "--trace", "trace.json", "--threads", 3]
    report = check_run(model, inputs, model, "--rpc", server.address, *measures)
    assert ("-mcpu=x86-64" in report["target"], report["threads"]) == (True, 3)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    events = [it for it in json.loads(Path("trace.json").read_text())["traceEvents"] if it["ph"] == "X"]
    assert sorted(it["name"] for it in events) == sorted(it["kernel"] for it in report["calls"]) != []
    eventually(lambda: "has left" in server.log.read_text())


@pytest.mark.parametrize("options", [["-o", "m.so"], ["-o", "m.tar"], ["--separate-weights", "-o", "m.so"]])
def test_each_kind_of_artifact_is_uploaded_whole(server, tmp_path, options):
    graph = "g (float[600, 1000] x) => (float[600, 1300] y) { y = MatMul(x, w) }"  # Each takes several frames.
    model = models.save(tmp_path / "m.onnx", graph, {"w": (1000, 1300)})
    succeed("compile", model, *options)
    check_run(model, {"x": np.random.default_rng(0).random((600, 1000), "f")}, options[-1], "--rpc", server.address)


def test_a_command_carries_a_session(farm, tmp_path):
    model, inputs = models.vision(tmp_path)
    serve = shlex.join(["env", f"TMPDIR={farm.scratch}", str(KILN_RPC), "serve", "--stdio"])
    check_run(model, inputs, model, "--rpc-command", f"cat | {serve} | cat")
    # Without --stdio, which must not leave a server behind.
    assert "starts with `Listening`" in fail(
        "run", model, "--rpc-command", serve.replace("--stdio", "--listen :0; true"), timeout=60
    )
    assert "closed; the command exited with 3" in fail("run", model, "--rpc-command", "exit 3")


@pytest.mark.parametrize(
    ("architecture", "cpu", "sign"),
    [("aarch64", "cortex-a76", "+dotprod"), ("aarch64", "cortex-a53", "aarch64"), ("x86_64", "Nehalem", "x86-64-v2")],
)
def test_another_processor_serves(farm, tmp_path, architecture, cpu, sign):
    server = farm.start("serve", program=Emulated(architecture, cpu).command("kiln-rpc"))
    for model, inputs in [models.vision(tmp_path), models.text(tmp_path)]:
        assert sign in check_run(model, inputs, model, "--rpc", server.address)["target"]
    assert f"{server.address}: cannot load" in fail("run", model, "--target", "x86-64-v3", "--rpc", server.address)


def test_a_tracker_lends_a_device_to_tvmc_too(farm, tmp_path):
    tracker = farm.start("tracker")
    farm.start("serve", "--tracker", tracker.address, "--key", "pi")
    model, inputs = models.vision(tmp_path)
    succeed("compile", model, "-o", "m.tar")
    lease = ["--rpc-tracker", tracker.address, "--rpc-key", "pi"]
    check_run(model, inputs, "m.tar", *lease)
    succeed("tvmc", "run", "m.tar", "-i", "in.npz", "-o", "out.npz", *lease)
    models.check(np.load("out.npz")["output_0"], models.reference(model, inputs))


def test_errors_name_the_device(farm, server):
    Path("m.py").write_text(scripts.DOUBLE)
    succeed("compile", "m.py", "-o", "m.so")
    assert f"{server.address}: " in fail("run", "m.so", "--rpc", server.address, "--entry", "absent")
    assert "it is a tracker, not a device" in fail("run", "m.so", "--rpc", farm.start("tracker").address)
    with greet(server.address).connection:
        assert "longer than the wait allows" in fail("run", "m.so", "--rpc", server.address, "--rpc-wait", 0)
        assert "cannot read no.npy" in fail("run", "m.so", "-i", "no.npy", "--rpc", server.address, "--rpc-wait", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "Connection refused" in fail("run", "m.so", "--rpc", f":{unused.getsockname()[1]}")
        unused.listen()
        assert "no answer for 10 s" in fail("run", "m.so", "--rpc", f":{unused.getsockname()[1]}")


@pytest.mark.parametrize("values", [[], [{"kind": 7, "dtype": "int8", "shape": [1]}], [{"kind": 32}]])
def test_outputs_that_do_not_fit_the_model_are_refused(values):
    answers = {
        "hello": {"welcome": {"version": 1, "chunk_bytes": 4096}},
        "load": {"loaded": {"entry": b"main"}},
        "get_outputs": {"outputs": {"values": values}},
    }

    def pretend(listener: socket.socket) -> None:
        peer, asked = Peer(listener.accept()[0]), ""
        while asked != "get_outputs":
            asked = peer.receive().WhichOneof("body")
            peer.send(**answers.get(asked, {"done": {}}))

    Path("m.py").write_text(scripts.DOUBLE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=pretend, args=[listener], daemon=True).start()
        assert "does not fit the model" in fail("run", "m.py", "--target=llvm", f"--rpc=:{listener.getsockname()[1]}")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--rpc", "a:b"], "is no address"),
        (["--rpc", ""], "needs a value"),
        (["--rpc", ":0", "--rpc-command", "true"], "excludes"),
        (["--rpc-tracker", ":0"], "go together"),
        (["--rpc-tracker", ":0", "--rpc-key", "a/b"], "a key must have"),
        (["--rpc", ":0", "--rpc-wait", "nan"], "a number of seconds"),
        (["--rpc-wait", "1"], "needs --rpc"),
        (["--rpc-secret-file", "secret"], "needs --rpc"),
        (["--rpc", ":0", "--device", "emulator"], "only on this machine"),
    ],
)
def test_wrong_usage(options, complaint):
    assert complaint in fail("run", "m.onnx", *options, exit_code=2)
