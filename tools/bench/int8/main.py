"""Races Kiln against ONNX Runtime on the files that ONNX Runtime's quantiser writes, and prints a Markdown table."""

import argparse
import dataclasses
import os
import pathlib
import statistics
import sys
import tempfile

from tools.bench.models import engines
from tools.bench.models.case import Arrays, BenchError, Case, load_arrays, save_arrays
from tools.bench.models.options import default_cache

RACES = ["resnet50:qdq", "resnet50:operators", "mobilenet_v2:qdq", "mobilenet_v2:operators"]
RACES += ["bert_base:qdq", "bert_base:dynamic"]


def _export(name: str, folder: pathlib.Path) -> None:
    from tools.bench.models import export

    export.export(name, folder)


@dataclasses.dataclass
class _Samples:
    left: list[Arrays]

    def get_next(self) -> Arrays | None:
        return self.left.pop() if self.left else None


def _quantize(plain: Case, form: str, path: pathlib.Path) -> None:
    """Activations are uint8, and weights int8 for each channel. A transformer has only its products quantised."""
    engines.import_onnxruntime()
    from onnxruntime import quantization

    inputs = load_arrays(plain.inputs)
    is_transformer = any(value.dtype.kind == "i" for value in inputs.values())
    options = {"per_channel": True, "op_types_to_quantize": ["MatMul"] if is_transformer else None}
    if form == "dynamic":
        quantization.quantize_dynamic(plain.model, path, **options)
        return
    layout = quantization.QuantFormat.QDQ if form == "qdq" else quantization.QuantFormat.QOperator
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(plain.model, path, _Samples([inputs]), layout, activation_type=unsigned, **options)


def _time_peer(case: Case, threads: int, seconds: float) -> float:
    """Its outputs become the expected ones. Without VNNI, its sums saturate unless it is told otherwise."""
    onnxruntime = engines.import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    if "vnni" not in pathlib.Path("/proc/cpuinfo").read_text():
        options.add_session_config_entry("session.x64quantprecision", "1")
    session, inputs = onnxruntime.InferenceSession(case.model, options), load_arrays(case.inputs)
    names = [output.name for output in session.get_outputs()]
    save_arrays(case.expected, dict(zip(names, session.run(names, inputs), strict=True)))
    engines.median_milliseconds(lambda: session.run(names, inputs), engines.WARM_UP_SECONDS)
    return engines.median_milliseconds(lambda: session.run(names, inputs), seconds)


def race(name: str, form: str, options: argparse.Namespace, scratch: pathlib.Path) -> str:
    plain = Case.in_folder(options.cache / name)
    if not plain.expected.exists():
        engines.in_own_process(_export, name, options.cache / name)
    case = Case(plain.model.with_name(f"{form}.onnx"), plain.inputs, scratch / "expected.npz")
    if not case.model.exists():
        engines.in_own_process(_quantize, plain, form, draft := case.model.with_suffix(".draft.onnx"))
        draft.rename(case.model)
    compiled = engines.CompiledModel(options.kiln, case, options.target, scratch)
    theirs, own = [], []
    for _ in range(options.rounds):
        theirs.append(engines.in_own_process(_time_peer, case, options.threads, options.seconds))
        own.append(compiled.time(options.threads, options.seconds))
    # Codes that fall the other way at a tie spread through a network, so both are held against the float model.
    peer_loss, loss = (plain.error_of(load_arrays(file)) for file in (case.expected, scratch / "outputs.npz"))
    if not loss <= 1.25 * peer_loss:
        raise BenchError(f"Kiln strays {loss:.2%} from the float model, and ONNX Runtime {peer_loss:.2%}")
    mine, peer = statistics.median(sample.milliseconds for sample in own), statistics.median(theirs)
    return f"| {name} | {form} | {mine:.2f} | {peer:.2f} | {peer / mine:.2f} | {loss:.1%} | {peer_loss:.1%} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/int8 --", description=__doc__)
    parser.add_argument("races", nargs="*", default=RACES, metavar="MODEL:qdq|operators|dynamic")
    parser.add_argument("--kiln", type=pathlib.Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=pathlib.Path, default=default_cache(), help="for the exported models")
    parser.add_argument("--target", default="llvm")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="of each turn")
    options = parser.parse_args()
    print(
        "| model | form | Kiln (ms) | ONNX Runtime (ms) | speed-up | Kiln's error | its error |\n|---|---|" + "--:|" * 5
    )
    failures = 0
    for each in options.races:
        name, _, form = each.partition(":")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                print(race(name, form or "qdq", options, pathlib.Path(scratch)), flush=True)
        except BenchError as error:
            print(f"error: {each}: {error}", file=sys.stderr)
            failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
