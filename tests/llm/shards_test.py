"""Several ranks of MPI on this machine. The sandbox has no network but its loopback."""

import subprocess
import sys
from pathlib import Path

import kiln
import numpy as np
import pytest

from tests.llm import folders

IDS = folders.tokens(50)
MPI = Path("../mpi/bin/mpiexec").resolve().parents[1]
RANK = f"""
import sys, kiln, numpy
model = kiln.llm.compile(sys.argv[1], shard=kiln.llm.own_shard(), threads=1)
sequence = model.cache.add()
ids = {IDS}
logits = [sequence.prefill(ids[:40], rows=40), *(model.cache.decode([sequence], [it]) for it in ids[40:])]
numpy.save(f"{{sys.argv[1]}}/{{model.shard[0]}}.npy", numpy.concatenate(logits))
model.save(f"{{sys.argv[1]}}/{{model.shard[0]}}.so")
"""


@pytest.fixture(autouse=True)
def library(monkeypatch):
    monkeypatch.setenv("KILN_MPI", str(MPI / "lib/libmpi.so.12"))


def launch(ranks: int, *words):
    command = [
        MPI / "bin/mpiexec",
        "-launcher",
        "fork",
        "-hosts",
        "127.0.0.1",
        "-n",
        str(ranks),
        sys.executable,
        *words,
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize(("model_type", "settings"), [("gpt2", {}), ("qwen2", {"num_key_value_heads": 1})])
def test_two_ranks_give_the_logits_of_transformers(tmp_path, model_type, settings):
    reference = folders.make(tmp_path, model_type, **settings)
    done = launch(2, "-c", RANK, tmp_path)
    assert done.returncode == 0, done.stderr
    first, second = (np.load(tmp_path / f"{rank}.npy") for rank in range(2))
    np.testing.assert_array_equal(first, second)
    assert folders.error(first, folders.logits_of(reference, IDS)) < 1e-5


def test_each_rank_has_half_the_weights_and_one_speaks(tmp_path):
    folders.make(tmp_path, hidden_size=384, intermediate_size=1024)
    folders.add_tokenizer(tmp_path)
    whole = kiln.llm.compile(tmp_path)
    whole.save(tmp_path / "whole.so")
    for rank in range(2):
        command = [
            sys.executable,
            "-m",
            "kiln",
            "compile",
            tmp_path,
            f"--shard={rank}/2",
            "-o",
            tmp_path / f"{rank}.so",
        ]
        subprocess.run(command, check=True)
        assert (tmp_path / f"{rank}.so").stat().st_size < 0.55 * (tmp_path / "whole.so").stat().st_size
    words = ["-m", "kiln", "generate", "--prompt=the kiln", "--max-tokens=20", "--threads=1"]

    done = launch(2, *words, tmp_path / "{rank}.so", "--sharded")
    wrong = launch(2, *words, tmp_path / "0.so")
    subprocess.run([*command, "--quantize=int8"], check=True)
    mixed = launch(2, *words, tmp_path / "{rank}.so", "--sharded")

    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ("".join(whole.generate("the kiln", max_tokens=20)) + "\n").splitlines()
    assert wrong.returncode != 0
    assert "the shard 0/2, but this process has the rank 1 of 2" in wrong.stderr
    assert mixed.returncode != 0
    assert "do not belong together" in mixed.stderr
