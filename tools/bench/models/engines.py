"""Times one engine on one model. Each engine gets a process of its own, so that no idle pool spins beside another."""

import concurrent.futures
import dataclasses
import filecmp
import itertools
import json
import multiprocessing
import os
import pathlib
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any, TypeVar

from tools.bench.models.case import Arrays, BenchError, Case, load_arrays, save_arrays

MIN_RUNS = 5
WARM_UP_SECONDS = 0.1

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Sample:
    milliseconds: float  # The median of one turn's runs.
    error: float


@dataclasses.dataclass(frozen=True)
class Session:
    """A peer with a model and inputs loaded."""

    output_names: list[str]
    run: Callable[[], Any]  # Gives something that the position of an output indexes.

    def outputs(self) -> Arrays:
        results = self.run()
        return {name: results[index] for index, name in enumerate(self.output_names)}


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as the library loads.
    import onnxruntime

    return onnxruntime


def _open_onnxruntime(model: pathlib.Path, inputs: Arrays, threads: int) -> Session:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return Session(names, lambda: session.run(names, inputs))


def _open_openvino(model: pathlib.Path, inputs: Arrays, threads: int) -> Session:
    import openvino  # Its telemetry is a separate package, which the bench environment leaves out.

    # Left alone, it computes in bfloat16 wherever the CPU can.
    config = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    compiled = openvino.compile_model(model, "CPU", config)
    request = compiled.create_infer_request()
    names = [output.any_name for output in compiled.outputs]
    return Session(names, lambda: request.infer(inputs, share_inputs=True, share_outputs=True))


PEERS = {"onnxruntime": _open_onnxruntime, "openvino": _open_openvino}


def in_own_process(function: Callable[..., T], *arguments: object) -> T:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except Exception as error:  # Each library has exceptions of its own.
            raise BenchError(error) from error


def write_expected_outputs(case: Case) -> None:
    """For a model that PyTorch does not have, ONNX Runtime is the reference."""
    save_arrays(case.expected, _open_onnxruntime(case.model, load_arrays(case.inputs), 1).outputs())


def median_milliseconds(run: Callable[[], object], seconds: float) -> float:
    ticks = [time.perf_counter()]
    while len(ticks) <= MIN_RUNS or ticks[-1] - ticks[0] < seconds:
        run()
        ticks.append(time.perf_counter())
    return 1e3 * statistics.median(end - start for start, end in itertools.pairwise(ticks))


def time_peer(peer: str, case: Case, threads: int, seconds: float) -> Sample:
    session = PEERS[peer](case.model, load_arrays(case.inputs), threads)
    median_milliseconds(session.run, WARM_UP_SECONDS)
    milliseconds = median_milliseconds(session.run, seconds)
    return Sample(milliseconds, case.error_of(session.outputs()))


def _call(command: list[object]) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise BenchError(f"kiln {command[1]} ended with status {result.returncode}: {result.stderr.strip()}")
    return result.stdout


@dataclasses.dataclass(frozen=True)
class Tuning:
    records: pathlib.Path
    seconds: float
    trials: int
    kernels_tuned: int
    speedup: float  # By the tuner's own measure.


def tune(kiln: pathlib.Path, case: Case, target: str, seconds: float, folder: pathlib.Path) -> Tuning:
    records, start = folder / "records.jsonl", time.perf_counter()
    options = ["--inputs", case.inputs, "--target", target, "--time-budget", seconds, "--json"]
    report = json.loads(_call([kiln, "tune", case.model, "--output", records, *options]))
    tuned = sum(kernel["tuned"] for kernel in report["kernels"])
    return Tuning(
        records, time.perf_counter() - start, report["trials"], tuned, report["before_ms"] / report["after_ms"]
    )


class CompiledModel:
    """A model that the `kiln` command has compiled into `folder`."""

    def __init__(
        self, kiln: pathlib.Path, case: Case, target: str, folder: pathlib.Path, records: pathlib.Path | None = None
    ) -> None:
        self._kiln, self._case = kiln, case
        self._artifact, self._outputs = folder / "model.so", folder / "outputs.npz"
        start = time.perf_counter()
        tuned = ["--tuning-records", records] if records else []
        _call([kiln, "compile", case.model, "--target", target, "--output", self._artifact, *tuned])
        self.compile_seconds = time.perf_counter() - start

    def is_same_as(self, other: "CompiledModel") -> bool:
        return filecmp.cmp(self._artifact, other._artifact, shallow=False)

    def run_command(self, threads: int) -> list[object]:
        return [self._kiln, "run", self._artifact, "--inputs", self._case.inputs, "--threads", threads]

    def error(self, threads: int) -> float:
        """Of a single run."""
        _call([*self.run_command(threads), "--outputs", self._outputs])
        return self._case.error_of(load_arrays(self._outputs))

    def time(self, threads: int, seconds: float) -> Sample:
        runs = max(MIN_RUNS, round(1e3 * seconds / self._median_milliseconds(threads, 1)))
        milliseconds = self._median_milliseconds(threads, runs)
        return Sample(milliseconds, self._case.error_of(load_arrays(self._outputs)))

    def _median_milliseconds(self, threads: int, runs: int) -> float:
        options = ["--outputs", self._outputs, "--print-time", "--repeat", runs, "--json"]
        return float(json.loads(_call([*self.run_command(threads), *options]))["median_ms"])
