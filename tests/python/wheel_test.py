import itertools
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.python.installing import Environment
from tests.python.models import dense

PYTHONS = {"abi3": "external/wheel_env/python", "cp311": sys.executable}
READELF = "external/toolchain/bin/llvm-readelf"

# What manylinux lets a wheel take from the system, as far as Kiln needs it.
SYSTEM = {"ld-linux-x86-64", "libc", "libdl", "libgcc_s", "libm", "libpthread", "librt"}


def wheel_of(abi):
    [wheel] = Path("tools/python", f"wheel_{abi}").iterdir()
    return wheel.absolute()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    environments = {abi: Environment(python, tmp_path_factory.mktemp(abi)) for abi, python in PYTHONS.items()}
    for abi, environment in environments.items():
        environment.install(wheel_of(abi))
    return environments


@pytest.mark.parametrize("abi", PYTHONS)
def test_does_the_main_job(installed, abi):
    assert wheel_of(abi).stat().st_size < 100_000_000
    installed[abi].check_main_job()


@pytest.mark.parametrize("abi", PYTHONS)
@pytest.mark.parametrize(("binary", "libraries"), [("_native*.so", "lib/*.so*"), ("bin/kiln", "lib/kiln/*.so*")])
def test_is_self_contained(installed, abi, binary, libraries):
    [package] = installed[abi].folder.glob("venv/lib/python*/site-packages/kiln")
    binaries = [*package.glob(binary), *package.glob(libraries)]
    listing = subprocess.check_output([READELF, "--dynamic", "--version-info", *binaries], text=True)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", listing)) - {file.name for file in binaries}
    assert {"libc"} <= {name.partition(".so")[0] for name in needed} <= SYSTEM
    assert max(int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", listing)) <= 28
    if "libgcc_s.so.1" in needed:
        assert max(int(major) for major in re.findall(r"Name: GCC_(\d+)", listing)) <= 7


def test_shares_no_symbol_with_other_libraries(installed):
    [package] = installed["abi3"].folder.glob("venv/lib/python*/site-packages/kiln")
    listing = subprocess.check_output(
        [READELF, "--dyn-syms", *package.glob("*.so"), *package.glob("lib/*.so*")], text=True
    )
    rows = [row for row in map(str.split, listing.splitlines()) if len(row) >= 8 and row[0][:-1].isdigit()]
    defined = {row[7] for row in rows if row[6] not in ("UND", "ABS") and row[4] != "LOCAL"}
    assert {name for name in defined if not name.startswith("kiln_")} == {"PyInit__native"}


TOGETHER = """
import numpy
x = torch.ones(3, 16)
model = onnx.load("dense.onnx")
onnx.checker.check_model(model, full_check=True)
theirs = onnxruntime.InferenceSession("dense.onnx").run(None, {"x": x.numpy()})[0]
ours = kiln.compile(kiln.from_onnx(model))(x)[0]
torch.testing.assert_close(ours, torch.from_numpy(theirs))
"""


@pytest.mark.parametrize("position", range(4))
def test_coexists_with_its_peers(installed, position):
    """Each of the others comes both before and after Kiln.

    ONNX Runtime never leads: even without Kiln, it would load the system's libstdc++, too old for conda-forge's torch.
    """
    onnx.save(dense(), installed["cp311"].folder / "dense.onnx")
    order = list(list(itertools.permutations(["torch", "onnx", "onnxruntime"]))[position])
    order.insert(position, "kiln")
    installed["cp311"].run("python", "-c", f"import {', '.join(order)}\n{TOGETHER}")


def test_torch_finds_the_backend_without_an_import(installed):
    code = """
import sys, torch
layer, x = torch.nn.Linear(8, 4).eval(), torch.randn(2, 8)
with torch.no_grad():
    torch.testing.assert_close(torch.compile(layer, backend="kiln")(x), layer(x))
print("kiln" in sys.modules)
"""
    assert installed["cp311"].run("python", "-W", "error::UserWarning", "-c", code) == "True\n"
