"""`kiln tune`. Which schedule is the fastest is no matter for a test, so none of these depends on it."""

import contextlib
import json
import signal
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.gpu.gpus import GPUS
from tests.rpc.farm import eventually
from tests.rpc.protocol import Peer, dial
from tests.shipping import models
from tools.kiln.testing import KILN, fail, kiln, succeed

LAYERS = """
g (float[48, 64] x) => (float[48, 64] y) {
    a = MatMul(x, v)
    b = Relu(a)
    c = MatMul(b, w)
    y = Relu(c)
}"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("in.npz", x=np.random.default_rng(0).normal(size=(48, 64)).astype("f"))
    return models.save(tmp_path / "m.onnx", LAYERS, {"v": (64, 64), "w": (64, 64)})


def tune(*words: object, **options) -> dict:
    return json.loads(succeed("tune", "-o", "r.jsonl", "--json", *words, **options))


def trials() -> list[dict]:
    lines = Path("r.jsonl").read_text().split("\n")[:-1] if Path("r.jsonl").exists() else []
    return [record for record in map(json.loads, lines) if record["verdict"] != "chosen"]


def write(*records: dict | str) -> str:
    lines = [it if isinstance(it, str) else json.dumps(it, separators=(",", ":")) + "\n" for it in records]
    Path("chosen.jsonl").write_text("".join(lines))
    return "chosen.jsonl"


def chosen(trial: dict, **changes: object) -> dict:
    return {**trial, "verdict": "chosen", **changes}


def compiled(model: Path, *options: object) -> tuple[bytes, str]:
    done = kiln("compile", model, "-o", "m.so", *options)
    assert done.returncode == 0, done.stderr
    return Path("m.so").read_bytes(), done.stderr


def check_artifact(model: Path, *options: object) -> None:
    succeed("run", "m.so", "-i", "in.npz", "-o", "out.npy", *options)
    models.check(np.load("out.npy"), models.reference(model, dict(np.load("in.npz"))))


def test_equal_kernels_are_tuned_once_and_a_rerun_tries_others(model):
    done = kiln("tune", model, "-o", "r.jsonl", "--trials", 9, "--print-progress")
    assert ("the whole model" in done.stdout, "After 9 new trials" in done.stdout) == (True, True), done.stderr
    assert ("left: " in done.stderr, "without a cost model" in done.stderr) == (True, False)
    report = tune(model, "--trials", 8)
    assert (report["trials"], [it["trials"] for it in report["kernels"]]) == (8, [17])
    assert len({it["schedule"] for it in trials() if it["verdict"] == "measured"}) == 17
    compiled(model, "--tuning-records", "r.jsonl")
    check_artifact(model)


def test_every_kind_of_kernel_stays_right_with_any_trial_chosen(model, tmp_path):
    for path, inputs in [models.vision(tmp_path), models.text(tmp_path)]:
        np.savez("in.npz", **inputs)
        Path("r.jsonl").unlink(missing_ok=True)
        report = tune(path, "-i", "in.npz", "--trials", 40)
        assert {it["verdict"] for it in trials()} == {"measured"}
        assert report["kernels"][0]["trials"] > 0
        assert compiled(path, "--tuning-records", write(*map(chosen, trials())))[1] == ""
        check_artifact(path)


def test_the_latest_choice_holds_in_any_order(model):
    tune(model, "--trials", 2)
    first, second = (chosen(trial, time=time) for time, trial in enumerate(trials()))

    def with_records(*records: dict) -> bytes:
        return compiled(model, "--tuning-records", write(*records))[0]

    plain = compiled(model)[0]
    assert len({plain, with_records(first), with_records(second)}) == 3
    assert with_records(first, second) == with_records(second, first) == with_records(second)
    assert with_records(chosen(first, decisions={}, time=9), second) == with_records(*trials()) == plain


def test_records_that_do_not_apply_are_skipped_with_a_warning(model):
    tune(model, "--trials", 1)
    choice, plain = chosen(*trials()), compiled(model)[0]
    for changes, warning in [
        ({"schedule": "0" * 32}, "is stale"),
        ({"decisions": {"gone.rows": 2**63 - 1}}, "is stale"),
        ({"target": "another"}, "only for `another`"),
        ({"kernel": "0" * 16}, "same shapes and options"),
        ({"kernel": "0" * 16, "compiler": 1}, "another version of Kiln"),
        ({"kiln_tuning": 2}, "chosen.jsonl:1 is skipped: its version needs a newer Kiln"),
        ({"decisions": [[[]]]}, "not a whole record"),
    ]:
        artifact, printed = compiled(model, "--tuning-records", write(choice | changes))
        assert (artifact == plain, warning in printed) == (True, True), printed


def test_files_that_lack_their_end_merge_too(model):
    tune(model, "--trials", 1)
    trial, choice = trials()[0], chosen(trials()[0], later_field=1)
    tuned = compiled(model, "--tuning-records", write(choice))[0]
    whole = Path("chosen.jsonl").read_text()
    assert compiled(model, "--tuning-records", write(whole.rstrip(), trial)) == (tuned, "")
    artifact, printed = compiled(model, "--tuning-records", write(whole[:50], choice))
    assert (artifact == tuned, "not a whole record" in printed) == (True, True)


def test_the_key_of_a_kernel_stays(model):
    # Stored records find their kernels by it.
    tune(model, "--trials", 1)
    assert trials()[0]["kernel"] == "4caea2e50f9ebb54"


def test_a_stale_choice_is_withdrawn(model):
    tune(model, "--trials", 1)
    Path(write(chosen(trials()[0], schedule="0" * 32))).rename("r.jsonl")
    tune(model, "--trials", 0)
    assert "is stale" not in compiled(model, "--tuning-records", "r.jsonl")[1]


def test_a_rerun_mends_a_line_that_was_cut_off_and_ignores_stale_trials(model):
    tune(model, "--trials", 1)
    Path(write(trials()[0] | {"schedule": "0" * 32}, '{"kiln_tu')).rename("r.jsonl")
    done = kiln("tune", model, "-o", "r.jsonl", "--trials", 1)
    assert ("1 earlier trials are stale" in done.stderr, "r.jsonl:2 is skipped" in done.stderr) == (True, True)
    assert json.loads(Path("r.jsonl").read_text().splitlines()[2])["verdict"] == "measured"


def test_new_weights_are_packed_as_the_tuned_code_wants_them(model, tmp_path):
    tune(model, "--trials", 16)
    by_width = {it["decisions"]["contraction0.vectors"]: it for it in trials()}
    assert len(by_width) > 1
    other = models.save(tmp_path / "other.onnx", LAYERS, {"v": (64, 64), "w": (64, 64)}, seed=1)
    for trial in by_width.values():
        compiled(model, "--separate-weights", "--tuning-records", write(chosen(trial)))
        succeed("pack-weights", "m.so", other, "-o", "other.weights")
        check_artifact(other, "--weights", "other.weights")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_loses_no_finished_trial(model, farm, number):
    command = [KILN, "tune", model, "-o", "r.jsonl", "--time-budget=1000"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Whoever started the tests may have it ignored.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=farm.environment) as process:
        eventually(lambda: len(trials()) >= 3)
        process.send_signal(number)
        assert ("the whole model" in process.communicate(timeout=120)[0]) == (number == signal.SIGINT)
    eventually(lambda: not farm.processes())
    assert {it["verdict"] for it in trials()} == {"measured"}
    assert tune(model, "--trials", 0, env=farm.environment)["kernels"][0]["trials"] == len(trials())


def test_candidates_that_are_wrong_crash_or_hang_do_not_count(model, server):
    # By what is loaded: first the model, and then in each session the rules' kernel before the candidates.
    mishaps = iter(["", "lost", "", "wrong", "crash", "", "hang", "", "lost"])

    def relay(client: Peer, device: Peer) -> None:
        mishap = ""
        while True:
            request = client.receive()
            mishap = next(mishaps, "") if request.HasField("load") else mishap
            if request.HasField("run") and mishap in ["crash", "lost"]:
                ending = "CRASHED" if mishap == "crash" else "OTHER"
                return client.send(failure={"message": mishap.encode(), "ending": ending})
            if request.HasField("run") and mishap == "hang":
                continue
            device.send_frame(request.SerializeToString())
            answer = device.receive()
            if answer.HasField("data") and mishap == "wrong":
                answer.data.data = np.float32(1e6).tobytes() + answer.data.data[4:]
            client.send_frame(answer.SerializeToString())

    def serve(listener: socket.socket) -> None:
        while True:
            with listener.accept()[0] as client, dial(server.address) as device, contextlib.suppress(ConnectionError):
                relay(Peer(client), Peer(device))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        report = tune(model, "--trials", 5, "--timeout", 5, f"--rpc=:{listener.getsockname()[1]}")
    assert [it["verdict"] for it in trials()] == ["wrong", "failed", "failed", "measured", "measured"]
    assert [it["error"].split()[-1] for it in trials()[1:3]] == ["crash", "out"]
    assert (report["kernels"][0]["failures"], "-mcpu=x86-64" in report["target"]) == (3, True)
    assert compiled(model, "--target", report["target"], "--tuning-records", write(chosen(trials()[-1])))[1] == ""


def test_runs_on_one_file_share_their_trials(model, farm):
    tune(model, "--trials", 3, "--search-only")
    others = Path("r.jsonl").read_text()
    Path("r.jsonl").unlink()
    command = [KILN, "tune", model, "-o", "r.jsonl", "--time-budget=1000", "--seed=1", "--search-only", "--json"]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=farm.environment) as process:
        eventually(trials)
        with Path("r.jsonl").open("a") as file:
            file.write(others)
        count = len(trials())
        eventually(lambda: len(trials()) > count + 16)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=120)[0])
    assert report["kernels"][0]["trials"] == len({it["schedule"] for it in trials()}) > report["trials"]
    assert "chosen" not in Path("r.jsonl").read_text()


def test_a_gpu_is_tuned_too(model, monkeypatch):
    for name, value in GPUS["opencl"].driver.items():
        monkeypatch.setenv(name, value)
    tune(model, "--device", "opencl", "--trials", 2, "--timeout", 120)
    assert [(it["verdict"], it["target"].split()[0]) for it in trials()] == [("measured", "opencl")] * 2
    assert compiled(model, "--target", "opencl", "--tuning-records", write(chosen(trials()[0])))[1] == ""
    check_artifact(model)


def test_tvmc_tunes_and_takes_only_kilns_records(model):
    succeed("tvmc", "tune", model, "--target", "llvm", "-o", "r.jsonl", "--trials", 2, "--tuner", "xgb")
    bundles = set()
    for records in [write(chosen(trials()[0])), "in.npz"]:
        done = kiln("tvmc", "compile", model, "--tuning-records", records)
        assert (done.returncode, "is ignored" in done.stderr) == (0, records == "in.npz")
        bundles.add(Path("module.tar").read_bytes())
    assert len(bundles) == 2


def test_bad_input_is_refused_and_nothing_is_lost(model, tmp_path):
    before = model.read_bytes()
    assert "holds no tuning records" in fail("tune", model, "-o", model)
    assert "holds no tuning records" in fail("compile", model, "--tuning-records", "in.npz")
    assert "cannot read absent" in fail("compile", model, "--tuning-records", "absent")
    assert "cannot write no/r.jsonl" in fail("tune", model, "-o", "no/r.jsonl")
    assert "give typical --inputs" in fail("tune", models.text(tmp_path)[0], "-o", "r.jsonl")
    assert "several CPUs" in fail("tune", model, "-o", "r.jsonl", "--target", "x86-64-v2,x86-64-v3")
    assert "compiled for aarch64" in fail("tune", model, "-o", "r.jsonl", "--target", "aarch64 -num-cores=1")
    assert "add -num-cores" in fail("tune", model, "-o", "r.jsonl", "--target", "llvm -num-cores=1000")
    assert "nothing of speed" in fail("tune", model, "-o", "r.jsonl", "--device", "emulator", exit_code=2)
    assert "positive number" in fail("tune", model, "-o", "r.jsonl", "--time-budget", "nan", exit_code=2)
    assert (model.read_bytes(), Path("r.jsonl").exists()) == (before, False)
