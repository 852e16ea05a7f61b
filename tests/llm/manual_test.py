"""The examples of the manual, on a small model."""

import re
import subprocess
from pathlib import Path

import kiln

from tests.llm import folders

PAGE = Path("docs/language-models.md").read_text()


def example(language: str) -> str:
    [code] = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return code


def test_the_examples_run(tmp_path, monkeypatch):
    subprocess.run(["tar", "-xzf", "tools/release/kiln.tar.gz", "-C", tmp_path, "--strip-components=1"], check=True)
    monkeypatch.chdir(tmp_path)
    reference = folders.make(Path("smol"))
    folders.add_tokenizer(Path("smol"))
    Path("main.c").write_text(example("c"))
    subprocess.run(["bin/kiln", "compile", "smol"], check=True)

    for libraries in (
        ["-lkiln_llm", "-lkiln_runtime", "-Wl,-rpath,lib"],
        ["lib/libkiln_llm.a", "lib/libkiln_runtime.a"],
    ):
        build = [
            "gcc",
            "-Wall",
            "-Wextra",
            "-Werror",
            "main.c",
            "-Iinclude",
            "-Llib",
            *libraries,
            "-lm",
            "-ldl",
            "-pthread",
        ]
        subprocess.run(build, check=True, env={"PATH": "/usr/bin:/bin"})
        assert list(map(int, subprocess.check_output("./a.out").split())) == folders.greedy(reference, [11, 22, 33], 8)

    names = {"kiln": kiln}
    exec(example("python"), names)
    assert len(names["stories"]) == 2
    assert names["logits"].shape == (2, folders.VOCABULARY)
