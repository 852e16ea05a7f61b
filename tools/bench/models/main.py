"""Times whole models under Kiln and its peers, in turns and in float32, and prints a Markdown table.

A model is left out, and the exit status is 1, if any engine but TVM fails on it or strays from the reference: PyTorch
for an architecture of zoo.py, and ONNX Runtime for an .onnx file.
"""

import argparse
import dataclasses
import importlib.metadata
import pathlib
import re
import sys
import tempfile
from collections.abc import Callable
from typing import TypeVar

from tools.bench.models import chart, engines, start_up, table, tuning, tvm_peer
from tools.bench.models.case import BenchError, Case, check_error, make_up_inputs, save_arrays
from tools.bench.models.options import parse_options

Result = TypeVar("Result")


# The zoo is imported in other processes only: PyTorch takes seconds to load, and keeps threads and memory.
def _names_in(suite: str) -> list[str]:
    from tools.bench.models import zoo

    if suite not in zoo.SUITES:
        raise BenchError(f"--suite: expected one of {', '.join(zoo.SUITES)}")
    return list(zoo.SUITES[suite])


def _export(name: str, folder: pathlib.Path) -> None:
    from tools.bench.models import export

    export.export(name, folder)


def _prepare(model: str, options: argparse.Namespace, scratch: pathlib.Path) -> Case:
    if not model.endswith(".onnx"):
        case = Case.in_folder(options.cache / model)
        if not case.expected.exists():
            engines.in_own_process(_export, model, options.cache / model)
        return case
    case = dataclasses.replace(Case.in_folder(scratch), model=pathlib.Path(model).absolute())
    if options.inputs:
        case = dataclasses.replace(case, inputs=options.inputs)
    else:
        save_arrays(case.inputs, engines.in_own_process(make_up_inputs, case.model))
    engines.in_own_process(engines.write_expected_outputs, case)
    return case


def _checked(engine: str, sample: engines.Sample) -> engines.Sample:
    check_error(engine, sample.error)
    return sample


def _try_tvm(model: str, case: Case, options: argparse.Namespace) -> list[engines.Sample]:
    try:
        sample = engines.in_own_process(tvm_peer.time_model, case, options.threads, options.seconds)
        return [_checked(tvm_peer.NAME, sample)]
    except BenchError as error:
        print(f"note: {model}: {tvm_peer.NAME} fails: {error}", file=sys.stderr)
        return []


def _race(model: str, case: Case, compiled: engines.CompiledModel, options: argparse.Namespace) -> table.Result:
    result = table.Result(model, compiled.compile_seconds, [], {peer: [] for peer in options.peers})
    for _ in range(options.rounds):
        result.kiln.append(_checked("kiln", compiled.time(options.threads, options.seconds)))
        for peer, samples in result.peers.items():
            if peer != tvm_peer.NAME:
                sample = engines.in_own_process(engines.time_peer, peer, case, options.threads, options.seconds)
                samples.append(_checked(peer, sample))
    if tvm_peer.NAME in result.peers:
        result.peers[tvm_peer.NAME] = _try_tvm(model, case, options)
    return result


def _print_rows(
    models: list[str],
    options: argparse.Namespace,
    measure: Callable[[str, Case, engines.CompiledModel], Result],
    row: Callable[[Result], str],
) -> list[Result]:
    results = []
    for model in models:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                case = _prepare(model, options, pathlib.Path(scratch))
                compiled = engines.CompiledModel(options.kiln, case, options.target, pathlib.Path(scratch))
                results.append(measure(model, case, compiled))
            print(row(results[-1]), flush=True)
        except (BenchError, OSError) as error:
            print(f"error: {model}: {error}", file=sys.stderr)
    return results


def _describe_setup(options: argparse.Namespace) -> str:
    cpu = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    packages = [tvm_peer.DISTRIBUTION if peer == tvm_peer.NAME else peer for peer in options.peers]
    peers = ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    return (
        f"CPU: {cpu[1] if cpu else 'unknown'}. Threads: {options.threads}. Target: `{options.target}`. Peers: {peers}."
    )


def _report_speed(models: list[str], options: argparse.Namespace) -> bool:
    once = f", but one for {tvm_peer.NAME}" if tvm_peer.NAME in options.peers else ""
    print(_describe_setup(options), f"Rounds: {options.rounds}, of {options.seconds:g} s for each engine{once}.\n")
    print(table.header(options.peers), flush=True)
    results = _print_rows(
        models, options, lambda model, case, compiled: _race(model, case, compiled, options), table.row
    )
    for line in table.footer(results, options.peers):
        print(line)
    if options.chart and results:
        options.chart.write_text(chart.draw(results, options.peers), "utf-8")
    return len(results) == len(models)


def _report_start_up(models: list[str], options: argparse.Namespace) -> bool:
    def measure(model: str, case: Case, compiled: engines.CompiledModel) -> start_up.Result:
        return start_up.measure(model, case, compiled, options.threads)

    print(_describe_setup(options), f"Medians of {start_up.STARTS} starts, with a warm page cache.\n")
    print(start_up.header(), flush=True)
    return len(_print_rows(models, options, measure, start_up.row)) == len(models)


def _report_tuning(models: list[str], options: argparse.Namespace) -> bool:
    def measure(model: str, case: Case, compiled: engines.CompiledModel) -> tuning.Result:
        return tuning.measure(model, case, compiled, options.kiln, options.target, options.tune, options.threads)

    print(tuning.header(), flush=True)
    return len(_print_rows(models, options, measure, tuning.row)) == len(models)


def main() -> int:
    options = parse_options(__doc__)
    report = _report_start_up if options.start_up else _report_tuning if options.tune else _report_speed
    try:
        models = options.models or engines.in_own_process(_names_in, options.suite or "default")
        return 0 if report(models, options) else 1
    except (BenchError, OSError, importlib.metadata.PackageNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
