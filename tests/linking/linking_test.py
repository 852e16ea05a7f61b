"""Each back end was linked under `-z defs`, alone and with all the others. The dynamic loader must agree."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("name", [*os.environ["BACK_ENDS"].split(), "all"])
def test_loads_with_every_symbol_bound(name: str) -> None:
    load = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW)"
    done = subprocess.run([sys.executable, "-c", load, f"tests/linking/{name}.so"], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
