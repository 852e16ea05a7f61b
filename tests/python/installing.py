"""Installs the package as a user would, and runs the main job with it."""

import os
import subprocess
from pathlib import Path

SCRIPT = """
@R.function
def main(x: R.Tensor(("n", 2), "float32")):
    return R.nn.relu(x @ R.const([[1.0, -1.0], [2.0, 0.5]]))
"""

JOB = """
import kiln, numpy, sys
assert kiln.__file__.startswith(sys.prefix)
kiln.compile("model.py").save("saved.so")
print(kiln.load("saved.so")(numpy.float32([[3, 4]])).tolist())
"""


class Environment:
    """A new venv. It takes NumPy and the rest from `python`'s own packages, so that it needs no network."""

    def __init__(self, python: str | Path, folder: Path) -> None:
        self.folder = folder
        venv = ["-m", "venv", "--system-site-packages", "--without-pip"]
        subprocess.run([Path(python).resolve(), *venv, folder / "venv"], check=True)

    def install(self, requirement: str | Path) -> None:
        pip = ["-m", "pip", "install", "--quiet", "--no-index", "--no-cache-dir", "--root-user-action=ignore"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TEST_")}
        subprocess.run([self.folder / "venv/bin/python", *pip, requirement], check=True, env=inherited)

    def run(self, program: str, *arguments: str) -> str:
        bare = {"HOME": str(self.folder)}
        return subprocess.check_output(
            [self.folder / "venv/bin" / program, *arguments], cwd=self.folder, env=bare, text=True
        )

    def check_main_job(self) -> None:
        (self.folder / "model.py").write_text(SCRIPT)
        assert self.run("python", "-c", JOB) == "[[11.0, 0.0]]\n"
        self.run("kiln", "compile", "model.py", "-o", "other.so")
        assert (self.folder / "other.so").read_bytes() == (self.folder / "saved.so").read_bytes()
