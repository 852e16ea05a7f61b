"""What tuning gains: a model's tuned and untuned builds, timed in turns by other means than the tuner's own."""

import dataclasses
import pathlib
import statistics
import tempfile

from tools.bench.models import engines
from tools.bench.models.case import Case, check_error

ROUNDS = 15
TURN_SECONDS = 0.3


@dataclasses.dataclass(frozen=True)
class Result:
    model: str
    tuning: engines.Tuning
    speedups: list[float]  # Of each round. There are none if the builds are the same.


def measure(
    model: str,
    case: Case,
    untuned: engines.CompiledModel,
    kiln: pathlib.Path,
    target: str,
    seconds: float,
    threads: int,
) -> Result:
    with tempfile.TemporaryDirectory() as name:
        tuning = engines.tune(kiln, case, target, seconds, pathlib.Path(name))
        tuned = engines.CompiledModel(kiln, case, target, pathlib.Path(name), tuning.records)
        speedups = []
        for turn in range(0 if tuned.is_same_as(untuned) else ROUNDS):
            order = (untuned, tuned) if turn % 2 else (tuned, untuned)
            samples = {build: build.time(threads, TURN_SECONDS) for build in order}
            check_error("kiln", samples[tuned].error)
            speedups.append(samples[untuned].milliseconds / samples[tuned].milliseconds)
    return Result(model, tuning, speedups)


def header() -> str:
    return "| model | trials | kernels tuned | the tuner's gain | gain | its quartiles |\n|---|--:|--:|--:|--:|--:|"


def row(result: Result) -> str:
    start = f"| {result.model} | {result.tuning.trials} | {result.tuning.kernels_tuned} |"
    if not result.speedups:
        return f"{start} | the same build | |"
    low, median, high = statistics.quantiles(result.speedups)
    return f"{start} {result.tuning.speedup:.2f} | {median:.2f} | {low:.2f} to {high:.2f} |"
