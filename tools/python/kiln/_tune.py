"""`kiln tune`, here or on a cluster."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kiln import _compiler, _sources
from kiln._compile import InputShapes, Target, shapes_option
from kiln._files import StrPath
from kiln._job import Job, Limits
from kiln._progress import Progress

_DEFAULT_SECONDS = 300.0


@dataclass(frozen=True)
class TunedKernel:
    """Its times are of all its calls in the model, and `best_alone` is the best trial's speed over the rules'."""

    kernel: str
    trials: int
    failures: int
    best_alone: float | None
    tuned: bool
    before_ms: float
    after_ms: float


@dataclass(frozen=True)
class TuneReport:
    """What a run of `kiln.tune` tried and gained. Compile with its `target`."""

    target: str
    trials: int
    before_ms: float
    after_ms: float
    kernels: tuple[TunedKernel, ...]


def _saved(inputs: Mapping[str, Any], folder: Path) -> Path:
    if not isinstance(inputs, Mapping):
        raise TypeError(f"`inputs` maps names to tensors, but is a {type(inputs).__name__}")
    np.savez(folder / "inputs.npz", allow_pickle=False, **{name: np.asarray(it) for name, it in inputs.items()})
    return folder / "inputs.npz"


def tune(
    model: Any,
    records: StrPath,
    target: Target | None = None,
    *,
    time_budget: float | None = None,
    trials: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    input_shapes: InputShapes | None = None,
    strict_math: bool = False,
    mixed_precision: str | None = None,
    entry: str | None = None,
    device: str | None = None,
    rpc: str | None = None,
    rpc_tracker: str | None = None,
    rpc_key: str | None = None,
    timeout: float | None = None,
    seed: int = 0,
    ray: bool | str = False,
    progress: bool | None = None,
) -> TuneReport:
    """Searches for faster schedules of a model's kernels, and adds to the records that `compile` takes.

    The options mean what those of `kiln tune` do. After Ctrl-C, every finished trial is in the records.

    Args:
        model: As for `compile`.
        records: The file to resume from and add to.
        target: By default it follows the device that measures.
        time_budget: In seconds. The default is 300, unless `trials` is given.
        inputs: Typical ones by name, which a model with symbolic sizes needs.
        ray: Whether to build and measure on every node of the Ray cluster that this process has joined, or the name of
            a resource that marks the nodes to use.
    """
    named = {"entry": entry, "device": device, "timeout": timeout}
    named |= {"rpc": rpc, "rpc-tracker": rpc_tracker, "rpc-key": rpc_key}
    options = [f"--{name}={value}" for name, value in named.items() if value is not None]
    options += shapes_option(input_shapes) + _compiler.code_options(target, strict_math, mixed_precision)
    if not (time_budget is None or time_budget > 0) or not (trials is None or trials >= 0):
        raise ValueError("time_budget must be positive, and trials cannot be negative")
    limits = Limits(_DEFAULT_SECONDS if time_budget is None and trials is None else time_budget, trials, seed)
    path, source = Path(records).absolute(), _sources.source_of(model)
    with Progress("kiln.tune", progress) as display, tempfile.TemporaryDirectory(prefix="kiln-") as name:
        folder = Path(name)
        job = Job(source.write(folder), None if inputs is None else _saved(inputs, folder), tuple(options))
        if ray:
            from kiln._cluster import Cluster

            with Cluster(job, path, None if ray is True else ray, display) as cluster:
                report = cluster.tune(limits)
        else:
            alias = (str(job.model), source.title) if job.model.parent == folder else None
            arguments = [*job.arguments(path, limits), "--print-progress"]
            report = json.loads(_compiler.run(arguments, display.advance, alias))
    kernels = tuple(TunedKernel(**kernel) for kernel in report["kernels"])
    return TuneReport(report["target"], report["trials"], report["before_ms"], report["after_ms"], kernels)
