"""The time and the memory that a first result takes: all of a `kiln run`, against a session of ONNX Runtime."""

import dataclasses
import pathlib
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from tools.bench.models import engines, table
from tools.bench.models.case import BenchError, Case, check_error, load_arrays

PEER = "onnxruntime"
STARTS = 5

# Linux counts a process's peak memory from that of its parent, so the parent must be small: a bare Python.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(status != 0)
"""


@dataclasses.dataclass(frozen=True)
class Cost:
    milliseconds: float
    mebibytes: float


@dataclasses.dataclass(frozen=True)
class Result:
    model: str
    kiln: list[Cost]  # One for each start.
    peer: list[Cost]


def cost_of_process(command: Sequence[object]) -> Cost:
    """From its start to its exit, with its peak resident memory."""
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER]
    done = subprocess.run([*launcher, *map(str, command)], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed: {done.stderr.strip()}")
    seconds, kibibytes = map(float, done.stdout.split()[-2:])
    return Cost(1e3 * seconds, kibibytes / 1024)


def _own_peak_mebibytes() -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+) kB", pathlib.Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


def _start_peer(case: Case, threads: int) -> Cost:
    """Starting Python, importing the library and reading the inputs are all free of charge."""
    engines.import_onnxruntime()
    inputs = load_arrays(case.inputs)
    memory, start = _own_peak_mebibytes(), time.perf_counter()
    session = engines.PEERS[PEER](case.model, inputs, threads)
    outputs = session.outputs()
    cost = Cost(1e3 * (time.perf_counter() - start), _own_peak_mebibytes() - memory)
    check_error(PEER, case.error_of(outputs))
    return cost


def measure(model: str, case: Case, compiled: engines.CompiledModel, threads: int) -> Result:
    # These first starts fill the page cache. Kiln's later ones write no file, as the peer writes none.
    check_error("kiln", compiled.error(threads))
    engines.in_own_process(_start_peer, case, threads)
    result = Result(model, [], [])
    for _ in range(STARTS):
        result.kiln.append(cost_of_process(compiled.run_command(threads)))
        result.peer.append(engines.in_own_process(_start_peer, case, threads))
    return result


def _median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(c.milliseconds for c in costs), statistics.median(c.mebibytes for c in costs))


def header() -> str:
    return table.heading(["Kiln (ms)", f"{PEER} (ms)", "speed-up", "Kiln (MiB)", f"{PEER} (MiB)"])


def row(result: Result) -> str:
    ours, theirs = _median(result.kiln), _median(result.peer)
    times = [f"{ours.milliseconds:.1f}", f"{theirs.milliseconds:.1f}", f"{theirs.milliseconds / ours.milliseconds:.2f}"]
    return table.line([result.model, *times, f"{ours.mebibytes:.0f}", f"{theirs.mebibytes:.0f}"])
