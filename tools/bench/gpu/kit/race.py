"""Checks Kiln's results on this machine's GPU, and races it against PyTorch."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import torch

from .cases import CASES
from .heat import run_heat

KIT = Path(__file__).parent


def race_apart(name: str, root: Path, device: str, deadline: float) -> str:
    """Gives the cells of a row. A fault on a GPU spoils the whole process, so each case has its own."""
    seconds = deadline - time.monotonic()
    command = [sys.executable, str(KIT), name, f"--device={device}", f"--minutes={seconds / 60}", f"--unpacked={root}"]
    environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(root / "inductor")}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return "FAILED: out of time | | |"
    finally:
        shutil.rmtree(root / "cases" / name)
    if done.returncode == 0:
        return done.stdout.splitlines()[-1]
    print(done.stderr, file=sys.stderr)
    return f"FAILED: {done.stderr.strip().rpartition(chr(10))[2]} | | |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="*", help="the default is all that the folder has")
    parser.add_argument("--minutes", type=float, default=10, help="torch.compile is dropped to keep within this")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu suits a folder for --target llvm"
    )
    parser.add_argument("--unpacked", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "error: this PyTorch finds no CUDA device\n")
    if options.unpacked:
        print(" | ".join(run_heat(options.case[0], options.unpacked, options.device, deadline)))
        return 0

    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(KIT / "kiln.tar.xz") as payload:
            payload.extraction_filter = lambda member, _: member
            payload.extractall(scratch)
        present = [name for name in CASES if Path(scratch, "cases", name).exists()]
        if unknown := set(options.case) - set(present):
            parser.error(f"there is no case {min(unknown)}; they are {', '.join(present)}")
        title = torch.cuda.get_device_name() if options.device == "cuda" else "The CPU"
        print(f"{title}, PyTorch {torch.__version__}. Each has its ms and its error, and each peer Kiln's speed-up.\n")
        print("| case | Kiln | eager | torch.compile | mark |\n|---|---|---|---|---|")
        is_right = True
        for name in dict.fromkeys(options.case or present):
            cells = race_apart(name, Path(scratch), options.device, deadline)
            is_right &= not cells.startswith("FAILED")
            print(f"| {name} | {cells} |", flush=True)
        return 0 if is_right else 1
