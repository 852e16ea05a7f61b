"""What an application takes on with the runtime."""

import pathlib
import re
import subprocess

import pytest

LIBRARIES = [
    pathlib.Path(folder, "libkiln_runtime.so")
    for folder in ["runtime", "tools/release/aarch64", "tools/release/riscv64"]
]


def readelf(library: pathlib.Path, option: str) -> str:
    return subprocess.check_output(["external/toolchain/bin/llvm-readelf", "--wide", option, library], text=True)


@pytest.mark.parametrize("library", LIBRARIES, ids=str)
def test_is_small_and_needs_only_the_c_library(library: pathlib.Path) -> None:
    assert library.stat().st_size < 100_000
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", readelf(library, "--dynamic"))
    assert "libc.so.6" in needed
    # Until version 2.34, glibc kept threads and dlopen in files of their own.
    assert all(name.startswith(("libc.so", "libpthread.so", "libdl.so", "ld-linux")) for name in needed), needed


@pytest.mark.parametrize("library", LIBRARIES, ids=str)
def test_exports_only_its_api(library: pathlib.Path) -> None:
    exported = re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\S+)", readelf(library, "--dyn-syms"))
    assert "KilnSessionRun" in exported
    assert all(name.startswith("Kiln") for name in exported), exported


@pytest.mark.parametrize("library", LIBRARIES[:2], ids=str)
def test_needs_no_glibc_after_2_28(library: pathlib.Path) -> None:
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", readelf(library, "--dyn-syms")))) <= 28
