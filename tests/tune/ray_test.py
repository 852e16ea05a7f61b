"""`kiln.tune` on a cluster of two nodes, both on this machine's loopback."""

import json
import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# As Ray loads, it reads that it is to stay on loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import kiln
import numpy as np
import onnx
import onnx.parser
import psutil
import pytest
import ray
from ray._private.node import Node
from ray.cluster_utils import Cluster

TARGET = "llvm -num-cores=1"


@pytest.fixture
def cluster(monkeypatch):
    # That process asks the metadata addresses of clouds where it runs, even with its reports turned off.
    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    # The paths of sockets are short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        small = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(initialize_head=True, head_node_args={**small, "include_dashboard": False})
        try:
            nodes.add_node(**small, resources={"second": 1})
            ray.init(nodes.address, log_to_driver=False)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def model(tmp_path):
    graph = "g (float[48, 64] x) => (float[48, 64] y) { a = MatMul(x, w) y = Relu(a) }"
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]>' + graph)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.tri(64, dtype="f"), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights")
    return tmp_path / "m.onnx"


def trials(records: Path) -> list[dict]:
    lines = records.read_text().split("\n")[:-1] if records.exists() else []
    return [record for record in map(json.loads, lines) if record["verdict"] != "chosen"]


def runs() -> dict[int, int]:
    """The process of each search, and that of its worker."""
    commands = {it.pid: it.info for it in psutil.process_iter(["cmdline", "ppid"]) if it.info["cmdline"]}
    marks = "--search-only", os.environ["TMPDIR"]
    found = {id: it["ppid"] for id, it in commands.items() if all(mark in " ".join(it["cmdline"]) for mark in marks)}
    return {id: parent for id, parent in found.items() if parent in commands and parent not in found}


def eventually(holds) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)


def test_nodes_share_the_search_and_outlast_a_killed_worker_and_a_lost_node(cluster, model, tmp_path, recwarn):
    records = tmp_path / "r.jsonl"
    with ThreadPoolExecutor() as pool:
        tuning = pool.submit(kiln.tune, model, records, TARGET, trials=200, ray=True)
        eventually(lambda: tuning.done() or (len(trials(records)) >= 10 and len(runs()) == 2))
        assert not tuning.done(), tuning.result()
        sockets = [
            it for process in psutil.Process().children(True) if process.is_running() for it in listening(process)
        ]
        assert {it.removeprefix("::ffff:") for it in sockets} == {"127.0.0.1"}

        before, (victim, worker) = trials(records), runs().popitem()
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: victim not in runs() and len(runs()) == 2)
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        report = tuning.result(timeout=600)

    assert sum("goes on without the node" in str(it.message) for it in recwarn) == 1
    done = trials(records)
    assert (done[: len(before)], {it["verdict"] for it in done}, runs()) == (before, {"measured"}, {})
    assert report.trials == len(done) >= 200
    assert report.kernels[0].trials == len({it["schedule"] for it in done}) > 0.8 * len(done)
    x = np.random.default_rng(0).normal(size=(48, 64)).astype("f")
    tuned = kiln.compile(model, report.target, tuning_records=records)
    np.testing.assert_allclose(tuned(x), np.maximum(x @ np.tri(64), 0), atol=1e-5)


def listening(process: psutil.Process) -> list[str]:
    try:
        return [it.laddr.ip for it in process.net_connections() if it.status == psutil.CONN_LISTEN]
    except psutil.NoSuchProcess:
        return []


def test_a_resource_chooses_the_nodes_and_a_rerun_resumes(cluster, model, tmp_path):
    records = tmp_path / "r.jsonl"
    first = kiln.tune(model, records, TARGET, trials=3, ray="second")
    second = kiln.tune(model, records, TARGET, trials=2, ray="second")
    assert (first.trials, second.trials, second.kernels[0].trials) == (3, 2, 5)
    with pytest.raises(RuntimeError, match="resource 'third'"):
        kiln.tune(model, records, ray="third")
    with pytest.raises(kiln.CompileError, match="nonsense"):
        kiln.tune(model, records, "nonsense", ray=True)
    with pytest.raises(kiln.CompileError, match="holds no tuning records"):
        kiln.tune(model, model, ray=True)


def test_it_starts_no_cluster_itself(model, tmp_path):
    with pytest.raises(RuntimeError, match="join a Ray cluster first"):
        kiln.tune(model, tmp_path / "r.jsonl", ray=True)
