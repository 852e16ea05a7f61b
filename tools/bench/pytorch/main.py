"""Times PyTorch models under Kiln, Inductor and eager PyTorch, in turns and in float32, and prints a Markdown table.

A model is left out, and the exit status is 1, if an engine fails on it or strays from eager PyTorch.
"""

import argparse
import ast
import importlib.metadata
import os
import pathlib
import re
import statistics
import sys
import tempfile
from typing import Any

from tools.bench.models.case import BenchError
from tools.bench.models.engines import in_own_process
from tools.bench.pytorch.race import Record, Rules, architectures, race

_TIMED = ("kiln", "inductor", "eager")
_COMPARED = (("kiln", "inductor"), ("kiln", "eager"), ("backend", "inductor"))
_COLUMNS = (
    "model",
    "Kiln, ms",
    "Inductor, ms",
    "eager, ms",
    "over Inductor",
    "over eager",
    "back end over Inductor",
    "Kiln compiles, s",
    "Inductor compiles, s",
    "Kiln's error",
)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value or "True")
    except (SyntaxError, ValueError):
        return name, value


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="architectures of suite.py; by default all")
    parser.add_argument("--threads", type=_count, default=len(os.sched_getaffinity(0)), help="for every engine")
    parser.add_argument("--rounds", type=_count, default=5, help="how many turns each engine gets")
    parser.add_argument("--seconds", type=float, default=1, help="how long a turn is")
    parser.add_argument("--cold", action="store_true", help="start Inductor with an empty cache, as Kiln always is")
    parser.add_argument(
        "--inductor",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a setting of torch._inductor.config besides `freezing`, such as cpp_wrapper or max_autotune",
    )
    return parser.parse_args()


def _lasting_cache() -> pathlib.Path:
    default = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache", "kiln")
    return pathlib.Path(os.environ.get("KILN_CACHE") or default, "inductor")


def _speed_up(records: dict[str, Record], engine: str, peer: str) -> float:
    """The median of the rounds' ratios."""
    rounds = zip(records[peer].milliseconds, records[engine].milliseconds, strict=True)
    return statistics.median(theirs / ours for theirs, ours in rounds)


def _print_row(*cells: str) -> None:
    print("|", " | ".join([*cells, *[""] * (len(_COLUMNS) - len(cells))]), "|", flush=True)


def _print_header(rules: Rules, is_cold: bool) -> None:
    cpu = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    settings = ", ".join(["freezing", *(f"{name}={value}" for name, value in rules.inductor_options.items())])
    print(
        f"CPU: {cpu[1] if cpu else 'unknown'}. Threads: {rules.threads}.",
        f"PyTorch {importlib.metadata.version('torch')}, Inductor with {settings}",
        f"and {'an empty cache' if is_cold else 'its cache from earlier runs'}.",
        f"Rounds: {rules.rounds}, of {rules.seconds:g} s for each engine.\n",
    )
    _print_row(*_COLUMNS)
    _print_row("---", *["---:"] * (len(_COLUMNS) - 1))


def _report(models: list[str], rules: Rules) -> bool:
    results = []
    for model in models:
        try:
            records = in_own_process(race, model, rules)
        except BenchError as error:
            print(f"error: {model}: {error}", file=sys.stderr)
            continue
        results.append(records)
        _print_row(
            model,
            *(f"{statistics.median(records[engine].milliseconds):.2f}" for engine in _TIMED),
            *(f"{_speed_up(records, *pair):.2f}" for pair in _COMPARED),
            *(f"{records[engine].compile_seconds:.1f}" for engine in ("kiln", "inductor")),
            f"{records['kiln'].error:.0e}",
        )
    if results:
        means = [statistics.geometric_mean(_speed_up(records, *pair) for records in results) for pair in _COMPARED]
        _print_row(f"geometric mean of {len(results)}", "", "", "", *(f"**{mean:.2f}**" for mean in means))
    return len(results) == len(models)


def main() -> int:
    options = _parse_options()
    rules = Rules(options.threads, options.rounds, options.seconds, dict(options.inductor))
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = empty if options.cold else str(_lasting_cache())
        _print_header(rules, options.cold)
        return 0 if _report(options.models or in_own_process(architectures), rules) else 1


if __name__ == "__main__":
    sys.exit(main())
