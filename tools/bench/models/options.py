"""The command line."""

import argparse
import math
import os
import pathlib
from collections.abc import Callable

from tools.bench.models import engines, start_up, tvm_peer


def _positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (number := parse(text)) < math.inf:
            raise ValueError(text)
        return number

    return positive_number


def default_cache() -> pathlib.Path:
    return pathlib.Path(os.environ.get("KILN_CACHE", pathlib.Path.home() / ".cache/kiln"), "models")


def parse_options(description: str) -> argparse.Namespace:
    cpus = len(os.sched_getaffinity(0))
    peers = [*engines.PEERS, tvm_peer.NAME]
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/models --", description=description)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="an architecture or an .onnx file; default: a suite")
    add("--suite", metavar="NAME", help="default, further or shapes")
    add("--peer", dest="peers", action="append", choices=peers, help="may be repeated; default: all but tvm")
    add("--threads", type=_positive(int), default=cpus, help="for every engine; default: %(default)s")
    add("--target", default="llvm", help="as for `kiln compile`; default: this CPU")
    add("--rounds", type=_positive(int), default=3, help="turns of each engine; default: %(default)s")
    add("--seconds", type=_positive(float), default=1.0, help="the length of a turn; default: %(default)s")
    add("--inputs", type=pathlib.Path, help="an .npz for the .onnx files; default: made up, with symbolic extents of 1")
    add("--chart", type=pathlib.Path, metavar="FILE.svg", help="also draw each peer's time relative to Kiln's")
    add("--start-up", action="store_true", help="measure the time and the memory of a first result instead")
    add("--tune", type=_positive(float), metavar="SECONDS", help="measure what so much tuning gains instead")
    add(
        "--cache",
        type=pathlib.Path,
        default=default_cache(),
        help="where exported architectures stay; default: %(default)s",
    )
    add("--kiln", type=pathlib.Path, required=True, help="the compiler; `./bazelw run` supplies the checkout's")
    options = parser.parse_args()
    if options.models and options.suite:
        parser.error("name either models or a suite")
    if options.start_up and (options.peers or options.chart):
        parser.error("--start-up takes neither --peer nor --chart")
    if options.tune and (options.peers or options.chart or options.start_up):
        parser.error("--tune takes none of --peer, --chart and --start-up")
    if options.chart and (options.chart.suffix != ".svg" or not options.chart.parent.is_dir()):
        parser.error("--chart takes an .svg file in a folder that exists")
    options.peers = [start_up.PEER] if options.start_up else list(dict.fromkeys(options.peers or engines.PEERS))
    return options
