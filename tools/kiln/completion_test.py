"""What bash offers, once it has read `kiln completion bash`."""

import subprocess

import pytest

from tools.kiln.testing import fail, succeed


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("co", ["compile", "compare", "completion"]),
        ("--v", ["--version"]),
        ("compile m.onnx --se", ["--separate-weights"]),
        ("run --fill-mode ", ["zeros", "ones", "random"]),
        ("run --json --fill-mode o", ["ones"]),
        ("completion z", ["zsh"]),
        ("tvmc r", ["run"]),
        ("tvmc run r", []),
        ("compile mod", []),
    ],
)
def test_offers(line: str, offered: list[str]) -> None:
    complete = 'COMP_WORDS=(kiln "$@"); COMP_CWORD=$#; _kiln; echo "${COMPREPLY[@]}"'
    command = ["bash", "-c", succeed("completion", "bash") + complete, "bash", *line.split(" ")]
    assert subprocess.check_output(command, text=True).split() == offered


def test_knows_three_shells() -> None:
    assert "--separate-weights[" in succeed("completion", "zsh")
    assert "-l separate-weights" in succeed("completion", "fish")
    assert "tcsh" in fail("completion", "tcsh", exit_code=2)
