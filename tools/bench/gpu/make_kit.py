"""Makes a folder that checks and races Kiln on any CUDA machine with PyTorch."""

import argparse
import json
import lzma
import shutil
import subprocess
import tarfile
import tempfile
import warnings
from pathlib import Path

import onnx
import torch

from tools.bench.gpu.kit.cases import CASES, Case

# What the far end needs of a release: the compiler, which prepares the weights there, and the runtime.
NEEDED = ("bin/kiln", "lib/kiln", "lib/gpu", "share/licenses")


def export(case: Case, path: Path) -> None:
    module = case.make_module()
    examples = case.make_inputs(case.trace_shapes)
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each Python condition that it fixes.
        torch.onnx.export(
            module,
            tuple(examples),
            path,
            input_names=list(case.shapes),
            output_names=["output"],
            dynamic_axes={name: list(range(len(shape))) for name, shape in case.trace_shapes.items()},
            do_constant_folding=False,  # So that each weight keeps its name.
            opset_version=17,
            dynamo=False,
        )


def strip_weights(path: Path, folder: Path) -> list[str]:
    """Writes the model into `folder`, with each weight in a file there that does not exist yet. Gives their names."""
    model = onnx.load(path)
    for index, weight in enumerate(model.graph.initializer):
        onnx.external_data_helper.set_external_data(weight, f"{index}.bin")
        weight.ClearField("raw_data")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return [weight.name for weight in model.graph.initializer]


def add_case(case: Case, kiln: Path, target: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        model, artifact = Path(scratch, "model.onnx"), Path(scratch, "model.so")
        export(case, model)
        shapes = " ".join(f"{name}:{list(shape)}" for name, shape in case.shapes.items())
        libraries = " -libs=cublas,cudnn" if case.uses_libraries else ""
        options = [f"--target={target}{libraries}", f"--input-shapes={shapes}", "--separate-weights"]
        options += ["--mixed-precision"] * case.is_mixed
        subprocess.run([kiln, "compile", model, "-o", artifact, *options], check=True, stdout=subprocess.DEVNULL)
        shutil.copy(artifact, folder)
        (folder / "weights.json").write_text(json.dumps(strip_weights(model, folder)))


def make_kit(release: Path, target: str, names: list[str], folder: Path) -> None:
    """Makes `folder` whole, or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as parent:
        with tarfile.open(release) as archive:
            archive.extractall(Path(parent, "release"), filter="data")
        [root] = Path(parent, "release").iterdir()
        for name in names:
            print(f"compiling {name}", flush=True)
            add_case(CASES[name], root / "bin/kiln", target, root / "cases" / name)

        staged = Path(parent, "kit")
        shutil.copytree(Path(__file__).parent / "kit", staged, ignore=shutil.ignore_patterns("__pycache__"))
        print("compressing", flush=True)
        filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 4, "dict_size": 1 << 26}]
        with (
            lzma.open(staged / "kiln.tar.xz", "wb", filters=filters) as file,
            tarfile.open(fileobj=file, mode="w|") as payload,
        ):
            for part in (*NEEDED, "cases"):
                payload.add(root / part, part)
        staged.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/gpu --", description=__doc__)
    parser.add_argument("folder", type=Path, help="what to make")
    parser.add_argument("--target", default="cuda -arch=sm_80,sm_90", help="as for kiln compile (default: %(default)s)")
    parser.add_argument("--case", action="append", choices=CASES, help="may be repeated (default: all)")
    parser.add_argument("--release", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder.exists() or not options.folder.absolute().parent.is_dir():
        parser.error(f"{options.folder} must be a new name in a folder that exists")
    make_kit(options.release, options.target, options.case or list(CASES), options.folder.absolute())
    size = sum(file.stat().st_size for file in options.folder.iterdir())
    print(f"made {options.folder}, of {size / 1e6:.1f} MB; on the far machine, run: python3 {options.folder.name}")


if __name__ == "__main__":
    main()
