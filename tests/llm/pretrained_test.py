"""Published models, against transformers."""

import os
import subprocess
import sys
from pathlib import Path

# The home directory is read-only in Bazel's sandbox. huggingface_hub reads this as it is imported.
os.environ.setdefault("HF_HOME", os.path.join(os.environ["TEST_TMPDIR"], "huggingface"))

import kiln
import numpy as np
import pytest
import torch
import transformers

from tests.llm import folders
from tools.bench.llm.models import HUB, folder_of

PROMPTS = [
    "The capital of France is",
    "Once upon a time, in a village by the sea, there lived a potter who",
    "def fibonacci(n):\n",
    "Q: What is 17 plus 25?\nA:",
    "Photosynthesis is the process by which",
    "Dear Sir or Madam,\n\nI am writing to",
    "1, 1, 2, 3, 5, 8,",
    "Der schnelle braune Fuchs springt über",
    "東京は日本の",
    "A kiln is an oven for firing clay. " * 9 + "In short,",
]


@pytest.fixture(scope="module", params=HUB)
def folder(request):
    return folder_of(request.param)


def test_greedy_tokens_are_those_of_transformers(folder):
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    model = kiln.llm.compile(folder)
    prompts = [model.tokenizer.encode(prompt) for prompt in PROMPTS]
    expected = [folders.greedy(reference, prompt, 64) for prompt in prompts]

    alone = [[token for _, token in model.generate_tokens([it], max_tokens=64, end_tokens=())] for it in prompts]
    steps = list(model.generate_tokens(prompts, max_tokens=64, end_tokens=()))

    assert alone == expected
    assert [[token for index, token in steps if index == wanted] for wanted in range(len(prompts))] == expected


def own_mebibytes() -> float:
    """Without the artifact's mapped pages, more of which are touched as new tokens are looked up."""
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def test_memory_stays_flat_as_sequences_come_and_go(folder):
    model = kiln.llm.compile(folder, quantize="int4", cache_tokens=1024)
    random, sizes = np.random.default_rng(0), []
    for _ in range(12):
        prompts = [random.integers(1000, size=random.integers(1, 150)).tolist() for _ in range(20)]
        assert sum(1 for _ in model.generate_tokens(prompts, max_tokens=50, end_tokens=())) == 1000
        sizes.append(own_mebibytes())
    print(f"MiB after each 1,000 tokens: {np.round(sizes, 1)}")
    assert sizes[-1] < sizes[1] + 2


def test_two_ranks_give_the_text_of_one(folder, tmp_path):
    mpi = Path("../mpi/bin/mpiexec").resolve().parents[1]
    kiln_command = [sys.executable, "-m", "kiln"]
    for name, options in {"whole": [], "0": ["--shard=0/2"], "1": ["--shard=1/2"]}.items():
        subprocess.run([*kiln_command, "compile", folder, "-o", tmp_path / f"{name}.so", *options], check=True)
    shares = [(tmp_path / f"{rank}.so").stat().st_size / (tmp_path / "whole.so").stat().st_size for rank in range(2)]
    generate = [*kiln_command, "generate", "--prompt", PROMPTS[1], "--max-tokens=64", "--threads=1"]
    # This test has the network, so the ranks get one of their own.
    launch = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-", mpi / "bin/mpiexec", "-n", "2"]

    both = subprocess.check_output(
        [*launch, *generate, tmp_path / "{rank}.so", "--sharded"],
        env=os.environ | {"KILN_MPI": str(mpi / "lib/libmpi.so.12")},
    )

    print(f"the shards have {np.round(shares, 3)} of the whole")
    assert both == subprocess.check_output([*generate, tmp_path / "whole.so"])
    assert max(shares) < 0.56
