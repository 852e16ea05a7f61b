"""The tutorials assert their own results."""

import re
import runpy
from pathlib import Path

import pytest

TUTORIALS = sorted(Path("docs/tutorials").resolve().glob("*.py"))
MANUAL = Path("docs/python.md").resolve()


def test_the_manual_lists_every_tutorial():
    assert (
        sorted(set(re.findall(r"\(tutorials/(\w+\.py)\)", MANUAL.read_text()))) == [it.name for it in TUTORIALS] != []
    )


@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda path: path.stem)
def test_tutorial(tutorial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert" in tutorial.read_text()
    runpy.run_path(str(tutorial), run_name="__main__")


def test_the_manual_names_all_that_is_public():
    import kiln

    words = set(re.findall(r"\w+", MANUAL.read_text()))
    modules = [kiln, kiln.nn, kiln.relax, kiln.relax.pattern, kiln.rpc, kiln.te, kiln.transform]
    assert [name for module in modules for name in module.__all__ if name not in words] == []
