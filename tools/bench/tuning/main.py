"""Tunes five kernels with Kiln and with TVM's MetaSchedule, times the results in turns, and prints a Markdown table."""

import argparse
import importlib.metadata
import json
import os
import pathlib
import re
import shutil
import statistics
import sys
import tempfile
import time
import zlib

from tools.bench.models import engines
from tools.bench.models.case import BenchError, check_error
from tools.bench.tuning import metaschedule
from tools.bench.tuning.workloads import WORKLOADS

ROUNDS = 7
TURN_SECONDS = 0.5


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/tuning --", description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", metavar="KERNEL", help=f"default: all of {', '.join(WORKLOADS)}")
    add("--seconds", type=float, default=60, help="of Kiln's tuning, for each; default: %(default)s")
    add("--tvm-seconds", type=float, default=600, help="default: %(default)s")
    add(
        "--keep", type=pathlib.Path, metavar="FOLDER", help="where TVM's finished searches stay, for a later run to use"
    )
    add("--kiln", type=pathlib.Path, required=True, help="the compiler; `./bazelw run` supplies the checkout's")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(WORKLOADS):
        parser.error(f"there is no kernel {min(unknown)}")
    return options


def _tune_with_tvm(name: str, folder: pathlib.Path, threads: int, seconds: float) -> float:
    """Gives how long it took."""
    stamp = folder / "seconds.json"
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        start = time.monotonic()
        engines.in_own_process(metaschedule.tune, name, folder, threads, seconds)
        stamp.write_text(json.dumps(time.monotonic() - start))
    return float(json.loads(stamp.read_text()))


def _race(name: str, options: argparse.Namespace, scratch: pathlib.Path) -> str:
    threads = len(os.sched_getaffinity(0))
    target = f"llvm -num-cores={threads}"
    case = WORKLOADS[name].write(scratch)
    cpu = re.findall(r"(?:model name|flags)\s*:.*", pathlib.Path("/proc/cpuinfo").read_text())[:2]
    setting = [
        cpu,
        threads,
        options.tvm_seconds,
        importlib.metadata.version("apache-tvm"),
        WORKLOADS[name].x,
        WORKLOADS[name].w,
    ]
    search = (options.keep or scratch) / f"{name}-{zlib.crc32(repr(setting).encode()):08x}"
    tvm_seconds = _tune_with_tvm(name, search, threads, options.tvm_seconds)
    tuning = engines.tune(options.kiln, case, target, options.seconds, scratch)
    compiled = engines.CompiledModel(options.kiln, case, target, scratch, tuning.records)

    ours, theirs = [], []
    for turn in range(ROUNDS):
        if turn % 2 == 0:
            ours.append(compiled.time(threads, TURN_SECONDS))
        theirs.append(engines.in_own_process(metaschedule.time_best, name, case, search, threads, TURN_SECONDS))
        if turn % 2 == 1:
            ours.append(compiled.time(threads, TURN_SECONDS))
        check_error("kiln", ours[-1].error)
        check_error("tvm", theirs[-1].error)
    speedup = statistics.median(b.milliseconds / a.milliseconds for a, b in zip(ours, theirs, strict=True))
    kiln_ms, tvm_ms = (statistics.median(it.milliseconds for it in samples) for samples in (ours, theirs))
    searches = f"{tuning.trials} in {tuning.seconds:.0f} s | {metaschedule.count_trials(search)} in {tvm_seconds:.0f} s"
    return f"| {name} | {searches} | {kiln_ms:.4g} | {tvm_ms:.4g} | {speedup:.2f} |"


def main() -> int:
    options, status = _parse_options(), 0
    print(
        "| kernel | Kiln's trials | TVM's trials | Kiln (ms) | TVM (ms) | speed-up |\n|---|--:|--:|--:|--:|--:|",
        flush=True,
    )
    for name in options.kernels or WORKLOADS:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                print(_race(name, options, pathlib.Path(scratch)), flush=True)
        except (BenchError, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
