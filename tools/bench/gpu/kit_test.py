"""With no GPU here, the race itself runs on a build for the CPU, and CUDA's code on the emulator."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import torch

from tools.bench.gpu.kit.cases import CASES
from tools.bench.gpu.kit.heat import TOLERANCES, prepare_weights
from tools.bench.gpu.make_kit import make_kit

RELEASE = Path("tools/release/kiln.tar.gz").absolute()
os.environ["KILN_NVRTC"] = str(Path("../cuda/lib/libnvrtc.so.12").absolute())
os.environ["KILN_CLANG"] = str(Path("../toolchain/bin/clang").absolute())


def test_the_kit_for_cuda_is_small_and_takes_new_weights(tmp_path: Path) -> None:
    make_kit(RELEASE, "cuda -arch=sm_80,sm_90", list(CASES), tmp_path / "kit")

    size = sum(file.stat().st_size for file in (tmp_path / "kit").rglob("*"))
    print(f"{size / 1e6:.1f} MB")
    assert size < 50e6
    with tarfile.open(tmp_path / "kit/kiln.tar.xz") as payload:
        payload.extractall(tmp_path, filter="data")
    for name, case in CASES.items():
        module, folder = case.make_module(), tmp_path / "cases" / name
        prepare_weights(tmp_path, folder, module)
        if name not in ["resnet50_float16", "bert_float16", "gemm_512x3072x768_float16"]:
            continue
        inputs = case.make_inputs()
        np.savez(folder / "in.npz", **{key: it.numpy() for key, it in zip(case.shapes, inputs, strict=True)})
        files = [folder / "model.so", "-i", folder / "in.npz", "-o", folder / "out.npy"]
        subprocess.run([tmp_path / "bin/kiln", "run", "--device=emulator", *files], check=True)
        expected = module.float()(*[it.float() if it.is_floating_point() else it for it in inputs])
        error = (torch.from_numpy(np.load(folder / "out.npy")) - expected).norm() / expected.norm()
        print(f"{name} is off by {error:.1e}")
        assert error < TOLERANCES[case.dtype]


def test_the_race_needs_only_its_folder(tmp_path: Path) -> None:
    names = ["resnet50_float32", "bert_float32"]
    make_kit(RELEASE, "llvm", names, tmp_path / "any name")

    command = [sys.executable, "-I", "any name", "--device=cpu", "--minutes=2.4"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env={"TMPDIR": str(tmp_path)})

    print(done.stdout)
    assert done.returncode == 0, done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines()[4:]]
    assert [row[0] for row in rows] == [f"| {name}" for name in names]
    assert all(0 < float(row[1].split(", ")[1]) < 1e-4 and row[2].endswith("x") for row in rows)
