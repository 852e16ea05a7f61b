"""conda-forge has HIP's library but not its headers, so only the names of its functions can be checked."""

import re
from pathlib import Path


def test_hip_has_each_function_that_the_runtime_looks_up() -> None:
    names = set(re.findall(r"\bhip[A-Z]\w+", Path("runtime/cuda/api.h").read_text()))
    library = Path("../hip/lib/libamdhip64.so").read_bytes()
    assert "hipModuleLaunchKernel" in names
    assert [name for name in names if f"{name}\0".encode() not in library] == []
