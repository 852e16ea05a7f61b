"""`kiln bench`: an ONNX model's speed and error, beside the engines that are installed."""

import argparse
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kiln import _arrays
from kiln._compile import compile
from kiln._model import Model
from kiln.errors import CompileError, KilnError

SUMMARY = "Time an ONNX model beside the engines that are installed"

_ROUNDS = 5
# Long enough for an engine's idle threads to stop spinning.
_PAUSE_SECONDS = 0.1

Feed = dict[str, Any]
Run = Callable[[], list[Any]]


@dataclass
class Row:
    engine: str
    start_s: float | None = None
    median_ms: float | None = None
    error: float | None = None  # Against Kiln's outputs.
    failure: str | None = None


def _onnxruntime(path: str, feed: Feed, threads: int | None) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or 0, 4
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: list(session.run(None, feed))


def _openvino(path: str, feed: Feed, threads: int | None) -> Run:
    # Its tools would report their use over the network.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in feed.items()})
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads or 0}
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda: list(request.infer(feed, share_inputs=True, share_outputs=True).to_tuple())


_PEERS = {"onnxruntime": _onnxruntime, "openvino": _openvino}


def _make_inputs(model: Model, path: str | None) -> Feed:
    feed = dict(np.load(path)) if path else {}
    random = np.random.default_rng(0)
    for info in model.inputs:
        if info.name in feed:
            continue
        if info.kind != "tensor" or info.shape is None or not all(isinstance(it, int) for it in info.shape):
            raise ValueError(f"cannot make up `{info}`: give --input-shapes, or --inputs")
        shape, dtype = [int(it or 0) for it in info.shape], _arrays.numpy_dtype(info.dtype)
        # Ones suit both token ids and masks.
        feed[info.name] = (np.ones(shape) if dtype.kind in "biu" else random.uniform(-1, 1, shape)).astype(dtype)
    return feed


def _error(ours: list[Any], theirs: list[Any]) -> float:
    """The largest difference in any output, relative to that output's largest magnitude."""
    worst = 0.0
    for mine, other in zip(ours, theirs, strict=True):
        if isinstance(mine, list):
            worst = max(worst, _error(mine, list(other)))
            continue
        a, b = np.asarray(mine, np.float64), np.asarray(other, np.float64)
        if a.shape != b.shape or not np.array_equal(
            a[~np.isfinite(a) | ~np.isfinite(b)], b[~np.isfinite(a) | ~np.isfinite(b)], equal_nan=True
        ):
            return float("inf")
        a, b = a[np.isfinite(a)], b[np.isfinite(b)]
        worst = max(worst, float(np.abs(a - b).max(initial=0) / (np.abs(b).max(initial=0) or 1)))
    return worst


def _sample(run: Run, seconds: float) -> list[float]:
    time.sleep(_PAUSE_SECONDS)
    run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def _measure(arguments: argparse.Namespace) -> list[Row]:
    shapes, blamed = arguments.input_shapes, "--input-shapes"
    if arguments.inputs and not shapes:
        shapes = {name: array.shape for name, array in np.load(arguments.inputs).items()}
        blamed = "--inputs"
    start = time.perf_counter()
    try:
        model = compile(arguments.model, input_shapes=shapes, threads=arguments.threads, cache=False)
    except CompileError as error:
        raise CompileError(str(error).replace("--input-shapes", blamed)) from None
    rows = [Row("kiln", time.perf_counter() - start)]
    feed = _make_inputs(model, arguments.inputs)
    runs: dict[str, Run] = {"kiln": lambda: list(model.run(feed))}
    ours = runs["kiln"]()
    for name, prepare in _PEERS.items():
        if importlib.util.find_spec(name) is None:
            continue
        rows.append(row := Row(name))
        try:
            start = time.perf_counter()
            run = prepare(arguments.model, feed, arguments.threads)
            row.start_s, row.error = time.perf_counter() - start, _error(ours, run())
            runs[name] = run
        except Exception as error:
            row.failure = (str(error).strip() or type(error).__name__).splitlines()[0][:120]
    # In turns, so that a change in the machine's speed hits all alike.
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(_ROUNDS):
        for name, run in runs.items():
            times[name] += _sample(run, arguments.seconds / _ROUNDS)
    for row in rows:
        row.median_ms = 1000 * statistics.median(times[row.engine]) if row.engine in times else None
    return rows


def _table(rows: list[Row]) -> str:
    lines = [f"{'engine':12} {'start (s)':>9} {'median (ms)':>12} {'Kiln is':>9} {'error':>8}"]
    for row in rows:
        if row.median_ms is None:
            lines.append(f"{row.engine:12} failed: {row.failure}")
            continue
        comparison = "" if row.error is None else f" {row.median_ms / (rows[0].median_ms or 1):8.2f}x {row.error:8.1e}"
        lines.append(f"{row.engine:12} {row.start_s:9.2f} {row.median_ms:12.3f}{comparison}")
    if len(rows) == 1:
        lines.append(f"Install {' or '.join(_PEERS)} to compare.")
    return "\n".join(lines)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="kiln bench", description=SUMMARY)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--input-shapes", help='such as "a:[1,3,224,224] b:[1,128]"')
    parser.add_argument("-i", "--inputs", metavar="NPZ", help="the default is random floats, and ones for integers")
    parser.add_argument("--threads", type=int, metavar="N", help="the default is each engine's own")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long to time each engine; the default is 2")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(words)
    if not 0 < arguments.seconds < 1e6 or (arguments.threads is not None and arguments.threads < 1):
        parser.error("--seconds and --threads must be positive")
    if arguments.inputs and not arguments.inputs.endswith(".npz"):
        parser.error("--inputs takes an .npz file")
    try:
        rows = _measure(arguments)
    except (KilnError, OSError, ValueError, TypeError, IndexError, MemoryError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    report = {"schema_version": 1, "engines": [asdict(row) for row in rows]}
    print(json.dumps(report).replace("Infinity", "1e999") if arguments.json else _table(rows))
    return 0
