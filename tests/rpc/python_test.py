"""`kiln.rpc`."""

import concurrent.futures
import multiprocessing
import signal

import kiln
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.rpc import scripts
from tests.rpc.farm import KILN_RPC, eventually
from tests.shipping import models


def compiled(script: str) -> kiln.Model:
    return kiln.compile(kiln.parse(script))


def test_a_remote_model_is_called_and_measured(server, tmp_path):
    path, inputs = models.text(tmp_path)
    with kiln.rpc.connect(server.address) as device:
        local = kiln.compile(path, device.target)
        model = device.load(local, threads=1)
        assert (model.inputs, model.outputs, model.target) == (local.inputs, local.outputs, local.target)
        assert (model.threads, device.time_limit) == (1, 600)
        models.check(model(**inputs), models.reference(path, inputs))
        timing = model.time(inputs, repeat=3, number=2)
        assert 0 < timing.min_ms <= timing.median_ms <= timing.max_ms
        assert {call.count for call in model.profile(inputs)} == {1}
    with pytest.raises(ConnectionError, match="the session is closed"):
        model(**inputs)


def test_a_bad_call_raises_what_it_would_here(server):
    with kiln.rpc.connect(server.address) as device:
        model = device.load(compiled(scripts.DOUBLE))
        with pytest.raises(TypeError, match="float32"):
            model(np.zeros(2, np.int32))
        with pytest.raises(TypeError, match="`x` is missing"):
            model()
        with pytest.raises(ValueError, match="repeat must be"):
            model.time([[1]], repeat=0)
        with pytest.raises(kiln.UnsupportedError, match="aarch64"):
            device.load(kiln.compile(kiln.parse(scripts.DOUBLE), "aarch64"))
        with pytest.raises(kiln.ArtifactError, match="cannot read"):
            device.load(KILN_RPC)
        with pytest.raises(kiln.ArtifactError, match="is not compiled"):
            device.load("model.onnx")
        assert_array_equal(model([]), np.float32([]), strict=True)
        assert_array_equal(model(np.arange(6, dtype="f")[::2]), [0, 4, 8])


def test_state_comes_back_from_a_run_but_not_from_a_measurement(server):
    local, state = compiled(scripts.COUNTER), np.zeros(4, np.float32)
    with kiln.rpc.connect(server.address) as device:
        model = device.load(local)
        assert [model(state), model(state)] == [4, 8]
        model.time([state])
        assert device.load(local["peek"])(state) == device.load(local, entry="peek")(state) == 2


def test_separate_weights_go_along(server, tmp_path):
    path, inputs = models.vision(tmp_path)
    kiln.export(path, tmp_path / "m.so", separate_weights=True)
    with kiln.rpc.connect(server.address) as device:
        for source in [tmp_path / "m.so", kiln.load(tmp_path / "m.so")]:
            models.check(device.load(source)(**inputs), models.reference(path, inputs))


def test_threads_share_a_device(farm):
    with kiln.rpc.connect(command=["env", f"TMPDIR={farm.scratch}", KILN_RPC, "serve", "--stdio"]) as device:
        model = device.load(compiled(scripts.DOUBLE))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert [it.item() for it in pool.map(model, [[it] for it in range(200)])] == list(range(0, 400, 2))
    assert farm.processes() == []


def test_a_signals_exception_interrupts_a_run_and_frees_the_device(farm, server):
    device = kiln.rpc.connect(server.address)
    model = device.load(compiled(scripts.ENDLESS))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(1)
    with pytest.raises(KeyboardInterrupt):
        model([0])
    eventually(lambda: not farm.workers())
    with pytest.raises(ConnectionError, match="interrupted"):
        model([1])


def test_a_signals_handler_may_close_a_device_that_runs(server):
    device = kiln.rpc.connect(server.address)
    model = device.load(compiled(scripts.ENDLESS))
    signal.signal(signal.SIGALRM, lambda *_: device.close())
    signal.alarm(1)
    with pytest.raises(ConnectionError, match="closed"):
        model([0])


def test_a_fork_neither_uses_nor_holds_a_session(server):
    device = kiln.rpc.connect(server.address)
    model = device.load(compiled(scripts.DOUBLE))
    ours, theirs = multiprocessing.Pipe()

    def in_child():
        with pytest.raises(ConnectionError, match="forked"):
            model([1])
        device.close()
        theirs.send("refused")
        theirs.recv()

    multiprocessing.get_context("fork").Process(target=in_child, daemon=True).start()
    assert ours.poll(60)
    assert model([1]) == 2
    device.close()
    kiln.rpc.connect(server.address, wait=60).close()
    ours.send("done")


def test_an_idle_session_hears_of_its_time_limit(farm):
    local = compiled(scripts.DOUBLE)
    server = farm.start("serve", "--time-limit", 1)
    with kiln.rpc.connect(server.address) as device:
        eventually(lambda: "--time-limit" in server.log.read_text())
        with pytest.raises(ConnectionError, match="--time-limit of 1 s"):
            device.load(local)


def test_wrong_ways_to_connect():
    for arguments in [{}, {"address": ":0", "command": ["true"]}, {"command": "ssh board"}]:
        with pytest.raises(TypeError, match="either an address"):
            kiln.rpc.connect(**arguments)
    with pytest.raises(ValueError, match="is no address"):
        kiln.rpc.connect("a:b")
    with pytest.raises(ConnectionError, match="cannot start no-such-program"):
        kiln.rpc.connect(command=["no-such-program"])
