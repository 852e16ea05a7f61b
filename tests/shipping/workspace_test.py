"""A workspace that depends on this one turns a model into a library."""

import pathlib
import subprocess

CHECKOUT = pathlib.Path("bazelw").resolve().parent


def test_the_example_recognises_its_digit(tmp_path: pathlib.Path) -> None:
    command = [CHECKOUT / "bazelw", "--batch", f"--output_base={tmp_path}", "run", "--symlink_prefix=/", "//:app"]
    assert subprocess.check_output(command, cwd=CHECKOUT / "examples/bazel", text=True).startswith("It is a 7")
