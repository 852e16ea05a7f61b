"""A device as any client of the protocol meets it."""

import os
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.rpc import scripts
from tests.rpc.farm import KILN_RPC, eventually
from tests.rpc.protocol import Peer, dial, greet
from tools.kiln.testing import succeed


def compiled(folder: Path, script: str) -> bytes:
    (folder / "model.py").write_text(script)
    succeed("compile", folder / "model.py", "-o", folder / "model.so")
    return (folder / "model.so").read_bytes()


def load(peer: Peer, artifact: bytes) -> int:
    for offset in range(0, len(artifact), 50_000):
        assert peer.ask(upload={"name": "m", "offset": offset, "data": artifact[offset:][:50_000]}).HasField("done")
    return peer.ask(load={"artifact": "m", "threads": 1}).loaded.model


def set_input(peer: Peer, model: int, array: np.ndarray) -> None:
    value = {"kind": "TENSOR", "dtype": array.dtype.name, "shape": array.shape}
    assert peer.ask(set_inputs={"model": model, "values": [value]}).HasField("done")
    assert peer.ask(write={"model": model, "data": array.tobytes()}).HasField("done")


def start_endless_run(address: str, folder: Path) -> Peer:
    artifact = compiled(folder, scripts.ENDLESS)
    peer = greet(address)
    model = load(peer, artifact)
    set_input(peer, model, np.zeros(1, np.int32))
    peer.send(run={"model": model})
    return peer


def test_the_proto_file_is_enough_to_run_a_model(server, tmp_path):
    peer = greet(server.address)
    model = load(peer, compiled(tmp_path, scripts.DOUBLE))
    assert peer.ask(upload={"name": "m", "data": b"a new file leaves the loaded one alone"}).HasField("done")
    set_input(peer, model, np.float32([1, 2, 3]))
    assert peer.ask(run={"model": model}).HasField("done")
    assert peer.ask(get_outputs={"model": model}).outputs.values[0].shape == [3]
    assert peer.ask(read={"model": model, "offset": 4, "size": 8}).data.data == np.float32([4, 6]).tobytes()

    peer.ask(set_inputs={"model": model, "values": [{"kind": "TENSOR", "dtype": "float32", "shape": [3]}]})
    assert b"only after a run" in peer.ask(get_outputs={"model": model}).failure.message
    assert len(peer.ask(time={"model": model, "repeat": 4, "number": 1}).times.nanoseconds) == 4
    peer.ask(get_outputs={"model": model})
    assert peer.ask(read={"model": model, "size": 12}).data.data == bytes(12)


def test_bad_requests_are_refused_and_the_session_goes_on(server, tmp_path):
    peer = greet(server.address)
    model = load(peer, compiled(tmp_path, scripts.DOUBLE))
    set_input(peer, model, np.float32([1, 2, 3]))

    def tensor(dtype: str, *shape: int) -> dict:
        return {"set_inputs": {"model": model, "values": [{"kind": "TENSOR", "dtype": dtype, "shape": shape}]}}

    for request, complaint in [
        ({"run": {"model": 99}}, "no model 99"),
        ({"get_outputs": {"model": model}}, "only after a run"),
        ({"read": {"model": model, "size": 1}}, "outside the 0"),
        ({"read": {"model": model, "size": -1}}, "over the limit"),
        ({"write": {"model": model, "offset": 12, "data": b"x"}}, "outside the 12"),
        ({"write": {"model": model, "offset": -1, "data": b"x"}}, "outside the 12"),
        ({"write": {"model": model, "offset": 2**63 - 1, "data": b"x"}}, "outside the 12"),
        (tensor("float32", -1), "negative extent"),
        (tensor("float32", 2**40, 2**40), "too many elements"),
        (tensor("float32", 2**58), "no memory"),
        (tensor("complex", 1), "no element type"),
        ({"set_inputs": {"model": model, "values": [{"kind": 4}]}}, "kind 4"),
        ({"upload": {"name": "m", "offset": 1}}, "the next bytes"),
        ({"load": {"artifact": "absent"}}, "No such file"),
        ({"load": {"artifact": "m", "threads": 2**32 + 1}}, "from 0 to 4096"),
        ({"time": {"model": model}}, "repeat must be"),
        ({"survey": {}}, "no such request"),
        ({}, "no such request"),
    ]:
        assert complaint in peer.ask(**request).failure.message.decode(), request
    peer.send_frame(b"\xff")
    assert b"malformed" in peer.receive().failure.message
    assert peer.ask(run={"model": model}).HasField("done")


def test_no_name_leads_out_of_the_sessions_folder(farm, server):
    peer = greet(server.address)
    outside = farm.folder / "outside"
    outside.write_text("kept")
    for name in ["../../outside", str(outside), "..", ".", "", "a/b", "a\0b", ".hidden", "x" * 65]:
        requests = [{"upload": {"name": name}}, {"remove": {"name": name}}, {"load": {"artifact": name}}]
        for request in requests + [{"load": {"artifact": "m", "weights": name}}] * bool(name):
            assert b"a file's name must have" in peer.ask(**request).failure.message, request
    assert outside.read_text() == "kept"
    (folder,) = farm.scratch.iterdir()
    assert (folder.stat().st_mode & 0o777, list(folder.iterdir())) == (0o700, [])


def test_a_frame_over_the_limit_ends_the_session(server):
    peer = greet(server.address)
    peer.connection.sendall(struct.pack("<I", 2**22 + 1))
    failure = peer.receive().failure
    assert (b"over the limit of 4194304" in failure.message, failure.ending) == (True, failure.OTHER)
    greet(server.address)


def test_strangers_get_no_session(server):
    silent, browser = dial(server.address), dial(server.address)
    browser.sendall(b"POST / HTTP/1.1\r\n\r\n")
    eventually(lambda: "does not speak Kiln's protocol" in server.log.read_text())
    assert b"must be Hello" in Peer(dial(server.address)).ask(upload={"name": "m"}).failure.message
    assert b"no version 0" in Peer(dial(server.address)).ask(hello={"service": "device"}).failure.message
    assert Peer(dial(server.address)).ask(hello={"version": 9, "service": "device"}).welcome.version == 1
    assert silent.makefile("rb").read() == b"kiln-rpcP"


def test_clients_take_turns_in_order(server):
    first, others = greet(server.address), []
    for _ in range(2):
        others.append(Peer(dial(server.address)))
        others[-1].send(hello={"version": 1, "service": "device"})
        assert others[-1].connection.recv(8) == b"\x04\0\0\0\x1a\x02\x08\x01"  # Waiting, and queued.
    for peer, successor in zip([first, others[0]], others, strict=True):
        peer.connection.close()
        assert successor.receive().HasField("welcome")


def test_the_time_limit_ends_a_run_that_hangs(farm, tmp_path):
    peer = start_endless_run(farm.start("serve", "--time-limit", 5).address, tmp_path)
    failure = peer.receive().failure
    assert (b"--time-limit of 5 s" in failure.message, failure.ending) == (True, failure.TIME_LIMIT)
    assert (farm.workers(), list(farm.scratch.iterdir())) == ([], [])


def test_a_crash_is_reported_and_harms_no_other_session(farm, server, tmp_path):
    peer = start_endless_run(server.address, tmp_path)
    os.kill(*farm.workers(), signal.SIGSEGV)
    failure = peer.receive().failure
    assert (b"was ended by signal 11" in failure.message, failure.ending) == (True, failure.CRASHED)
    greet(server.address)


def test_a_client_that_leaves_ends_its_run(farm, server, tmp_path):
    peer = start_endless_run(server.address, tmp_path)
    (worker,) = farm.workers()
    peer.connection.close()
    greet(server.address)
    assert worker not in farm.workers()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_session_outlives_its_server(farm, server, tmp_path, number):
    peer = start_endless_run(server.address, tmp_path)
    server.process.send_signal(number)
    assert b"the server was stopped" in peer.receive().failure.message
    eventually(lambda: not farm.processes())


def test_the_next_server_removes_only_the_folders_of_dead_ones(farm, server):
    peer = greet(server.address)
    (live,) = farm.scratch.iterdir()
    (farm.scratch / "kiln-rpc-session-abcdef/deep").mkdir(parents=True)
    farm.start("serve")
    assert list(farm.scratch.iterdir()) == [live]
    peer.connection.close()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "expected a command"),
        (["serve", "--listen", "a:b"], "is no address"),
        (["serve", "--time-limit=0"], "whole number"),
        (["serve", "--key", "pi"], "both --tracker and --key"),
        (["serve", "--tracker", ":0", "--key", "a b"], "--key takes"),
        (["serve", "--stdio", "--listen", ":0"], "does not go with --stdio"),
        (["tracker", "--key", "pi"], "does not go with tracker"),
        (["status", "--tracker"], "needs a value"),
    ],
)
def test_wrong_usage(words, complaint):
    done = subprocess.run([KILN_RPC, *words], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr[:7]) == (2, "error: ")
    assert complaint in done.stderr
