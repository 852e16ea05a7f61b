"""Clients lease devices while they, the devices and the tracker are killed at random."""

import collections
import contextlib
import os
import random
import re
import signal
import subprocess
import time

import numpy as np

from tests.rpc import scripts
from tests.rpc.farm import eventually
from tools.kiln.testing import KILN, succeed

SESSIONS, DEVICES, CLIENTS = 200, 3, 5
LOSS = re.compile(
    r"error: [\d.:]+: (the connection was closed|cannot connect: Connection (refused|reset by peer)"
    r"|the server was stopped|the session's process was ended by signal 9 .*)\n"
)


def test_nothing_hangs_stays_or_is_lost(farm, tmp_path):
    dice, tally = random.Random(0), collections.Counter()
    secret = farm.secret()
    farm.environment["KILN_RPC_SECRET_FILE"] = str(secret)
    (tmp_path / "m.py").write_text(scripts.DOUBLE)
    succeed("compile", tmp_path / "m.py", "-o", tmp_path / "m.so")
    x = np.arange(300_000, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    tracker = farm.start_tracker()
    serve = ["serve", "--tracker", tracker.address, "--key", "pi"]
    devices = [farm.start(*serve) for _ in range(DEVICES)]

    def start_client(number: int) -> subprocess.Popen:
        files = [tmp_path / "m.so", "-i", tmp_path / "x.npy", "-o", tmp_path / f"{number}.npy"]
        lease = ["--rpc-tracker", tracker.address, "--rpc-key", "pi", "--rpc-secret-file", secret]
        command = [KILN, "run", *files, *lease, "--print-time", "--number=200", "--threads=1"]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def judge(number: int, client: subprocess.Popen) -> str:
        complaint = client.communicate(timeout=120)[1]
        if client.returncode == 0:
            np.testing.assert_array_equal(np.load(tmp_path / f"{number}.npy"), 2 * x)
            return "right"
        if client.returncode == -signal.SIGKILL:
            return "killed"
        assert (client.returncode, bool(LOSS.fullmatch(complaint))) == (1, True), complaint
        return "failed"

    running, started, deadline = {}, 0, time.monotonic() + 120 + SESSIONS
    while started < SESSIONS:
        assert time.monotonic() < deadline, "the clients hang"
        if len(running) < CLIENTS:
            running[started] = start_client(started)
            started += 1
        time.sleep(dice.uniform(0, 0.1))
        victim = dice.choices(["nobody", "client", "device", "any process", "tracker"], [40, 4, 2, 3, 1])[0]
        tally[f"blows at {victim}"] += 1
        if victim == "client":
            dice.choice(list(running.values())).kill()
        elif victim == "device":
            dice.choice(devices).kill()
        elif victim == "tracker":
            tracker.kill()
        elif victim == "any process":
            with contextlib.suppress(ProcessLookupError):
                os.kill(dice.choice(farm.processes()), signal.SIGKILL)
            time.sleep(0.05)
        if tracker.process.poll() is not None:
            tracker = farm.start("tracker", listen=tracker.address)
        devices = [it if it.process.poll() is None else farm.start(*serve) for it in devices]
        tally.update(judge(it, running.pop(it)) for it in list(running) if running[it].poll() is not None)
    tally.update(judge(*it) for it in running.items())

    print(dict(tally))
    assert tally["right"] >= SESSIONS / 10
    free = sorted(["pi", it.address, "free", "0"] for it in devices)
    eventually(lambda: farm.status(tracker, "--secret-file", secret) == free)
    eventually(lambda: len(farm.processes()) == 1 + 2 * DEVICES)  # Each has a registrar.
    assert [judge(it, start_client(it)) for it in range(DEVICES)] == ["right"] * DEVICES
