"""Runs an artifact as another machine would: under QEMU with that CPU's kiln-run and glibc, or under Node.js."""

import dataclasses
import json
import pathlib
import subprocess

import numpy as np

from tools.kiln.testing import succeed

ROOT = pathlib.Path.cwd()
NODE = ROOT / "external/app_tools/bin/node"

Arrays = dict[str, np.ndarray]


class RefusedError(Exception):
    pass


def call(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode == 1:
        raise RefusedError(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclasses.dataclass
class Emulated:
    architecture: str
    cpu: str
    suffix = ".so"
    printed = ""

    def command(self, program: str) -> list[object]:
        glibc = ROOT / f"external/toolchain/{self.architecture}-conda-linux-gnu/sysroot/lib64"
        folder = program.replace("-", "_") if self.architecture == "x86_64" else f"release/{self.architecture}"
        emulator = [ROOT / f"external/qemu/bin/qemu-{self.architecture}", "-cpu", self.cpu]
        return [*emulator, next(glibc.glob("ld-linux*")), "--library-path", glibc, ROOT / "tools" / folder / program]

    def run(self, artifact: pathlib.Path, inputs: Arrays) -> list[np.ndarray]:
        files = artifact.with_name("in.npz"), artifact.with_name("out.npz")
        np.savez(files[0], **inputs)
        self.printed = call(*self.command("kiln-run"), artifact, "--threads", 2, "-i", files[0], "-o", files[1])
        with np.load(files[1]) as outputs:
            return list(outputs.values())


class Node:
    suffix = ".wasm"

    def run(self, artifact: pathlib.Path, inputs: Arrays) -> list[np.ndarray]:
        for index, array in enumerate(inputs.values()):
            artifact.with_name(f"in{index}").write_bytes(array.tobytes())
        shapes = json.dumps([[name, array.shape] for name, array in inputs.items()])
        results = json.loads(call(NODE, ROOT / "tests/shipping/run_wasm.mjs", artifact, shapes))
        [entry] = json.loads(succeed("inspect", artifact, "--json"))["entries"]
        return [
            np.fromfile(artifact.with_name(f"out{index}"), output["dtype"]).reshape(results[index])
            for index, output in enumerate(entry["outputs"])
        ]


def riscv(vector_bits: int) -> Emulated:
    return Emulated("riscv64", f"rv64,v=true,vlen={vector_bits},vext_spec=v1.0")


Machine = Emulated | Node

# A machine that runs each target's code.
MACHINES: dict[str, Machine] = {"aarch64": Emulated("aarch64", "cortex-a53"), "riscv64": riscv(128), "wasm32": Node()}


def compile_and_run(
    model: pathlib.Path, inputs: Arrays, target: str, machine: Machine, folder: pathlib.Path
) -> list[np.ndarray]:
    artifact = folder / f"model{machine.suffix}"
    succeed("compile", model, "--target", target, "-o", artifact)
    return machine.run(artifact, inputs)
