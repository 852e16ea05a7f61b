"""Artifacts for other machines give ONNX Runtime's results there, or are refused by name."""

import hashlib
import json
import pathlib
import struct

import pytest

from tests.shipping import models
from tests.shipping.machines import MACHINES, Emulated, RefusedError, call, compile_and_run, riscv
from tools.kiln.testing import KILN, succeed

LEVELS = "x86-64-v2,x86-64-v3,x86-64-v4"
READELF = pathlib.Path("external/toolchain/bin/llvm-readelf").absolute()


@pytest.mark.parametrize("make", [models.vision, models.text])
@pytest.mark.parametrize(
    ("target", "machine"),
    [
        *MACHINES.items(),
        ("aarch64 -mcpu=neoverse-v1", Emulated("aarch64", "max")),
        ("riscv64 -mattr=+zvl256b", riscv(256)),
        ("riscv64 -num-cores=1", riscv(512)),
    ],
)
def test_matches_onnxruntime(tmp_path, make, target, machine) -> None:
    model, inputs = make(tmp_path)
    [result] = compile_and_run(model, inputs, target, machine, tmp_path)
    models.check(result, models.reference(model, inputs))


@pytest.mark.parametrize(
    ("target", "machine", "missing"),
    [
        ("aarch64 -mcpu=neoverse-v1", Emulated("aarch64", "cortex-a53"), "fullfp16, dotprod, i8mm"),
        ("aarch64 -mattr=+i8mm", Emulated("aarch64", "cortex-a76"), "i8mm"),
        ("riscv64", Emulated("riscv64", "rv64"), "v"),
        ("riscv64 -mattr=+zvl256b", riscv(128), "zvl256b"),
        ("x86-64-v3,x86-64-v4", Emulated("x86_64", "Nehalem"), "avx, avx2, fma, f16c, bmi, bmi2"),
        (LEVELS, Emulated("x86_64", "core2duo"), "sse4.1, sse4.2"),
    ],
)
def test_names_the_features_that_a_cpu_lacks(tmp_path, target, machine, missing) -> None:
    with pytest.raises(RefusedError, match=f"this CPU lacks {missing}, which"):
        compile_and_run(*models.text(tmp_path), target, machine, tmp_path)


@pytest.mark.parametrize("make", [models.vision, models.text])
def test_each_cpu_takes_its_level_of_one_artifact_on_glibc_2_28(tmp_path, make) -> None:
    model, inputs = make(tmp_path)
    succeed("compile", model, "--target", LEVELS, "-o", tmp_path / "model.so")
    for cpu, level in [("Nehalem", "x86-64-v2"), ("Haswell", "x86-64-v3")]:
        machine = Emulated("x86_64", cpu)
        models.check(machine.run(tmp_path / "model.so", inputs)[0], models.reference(model, inputs))
        assert f"-mcpu={level} " in machine.printed


def test_the_compiling_cpu_leaves_no_trace(tmp_path) -> None:
    """The product is large enough to be folded by compiled code, and this older CPU has no fused multiply-add."""
    graph = "g (float[64, 64] x) => (float[64, 64] y) { p = MatMul(a, b)  y = Add(x, p) }"
    model = models.save(tmp_path / "m.onnx", graph, {"a": (64, 128), "b": (128, 64)})
    succeed("compile", model, "--target", "aarch64", "-o", tmp_path / "here.so")
    older = ["external/qemu/bin/qemu-x86_64", "-cpu", "Nehalem", KILN]
    call(*older, "compile", model, "--target", "aarch64", "-o", tmp_path / "there.so")
    assert (tmp_path / "here.so").read_bytes() == (tmp_path / "there.so").read_bytes()


def test_an_arm_artifact_has_levels_and_an_entry_for_tvm_ffi(tmp_path) -> None:
    model, inputs = models.text(tmp_path)
    succeed("compile", model, "--target", "aarch64 -mcpu=cortex-a53,cortex-a76", "-o", tmp_path / "model.so")
    for cpu in ["cortex-a53", "cortex-a76"]:
        machine = Emulated("aarch64", cpu)
        models.check(machine.run(tmp_path / "model.so", inputs)[0], models.reference(model, inputs))
        assert f"-mcpu={cpu} " in machine.printed
    assert "__tvm_ffi_main" in call(READELF, "--dyn-syms", tmp_path / "model.so")


def test_a_dylib_is_what_dyld_asks_for(tmp_path) -> None:
    """Numbers are those of Apple's mach-o/loader.h and cs_blobs.h."""
    model, _ = models.vision(tmp_path)
    succeed("compile", model, "--target", "apple-m1", cwd=tmp_path)
    path = tmp_path / "vision.dylib"
    assert json.loads(succeed("inspect", path, "--json"))["triple"].startswith("aarch64-apple-macos")
    file = path.read_bytes()
    magic, cpu, _, kind, count = struct.unpack_from("<5I", file)
    assert (magic, cpu, kind) == (0xFEEDFACF, 0x0100000C, 6)
    commands, at = {}, 32
    for _ in range(count):
        command, size = struct.unpack_from("<2I", file, at)
        commands[command] = file[at + 8 : at + size]
        at += size
    assert b"/usr/lib/libSystem.B.dylib" in commands[0xC]
    assert struct.unpack_from("<6I", commands[0xB])[3::2] == (1, 0), "one export, and no import"

    start, size = struct.unpack("<2I", commands[0x1D])
    assert start + size == len(file)
    directory = start + struct.unpack_from(">I", file, start + 16)[0]
    hashes, _, _, pages, limit = struct.unpack_from(">5I", file, directory + 16)
    assert limit == start
    digests = [hashlib.sha256(file[at : min(at + 4096, limit)]).digest() for at in range(0, limit, 4096)]
    assert file[directory + hashes :][: 32 * pages] == b"".join(digests)
