"""Races language models against llama.cpp, or compares what quantising costs each."""

import argparse
import os
import pydoc_data.topics
import statistics
import tempfile
import time
from pathlib import Path

import kiln
import numpy as np
import torch
import transformers

from tools.bench.llm import llama_cpp
from tools.bench.llm.models import FORMS, HUB, NAMES, compile_as, folder_of

PROMPT, GENERATED = 512, 128
CHUNK, CHUNKS = 512, 32


def rates(model: kiln.llm.LanguageModel) -> tuple[float, float]:
    """As llama-bench measures them: each from an empty cache, with random tokens, after a warm-up."""
    tokens = np.random.default_rng(0).integers(model.vocabulary, size=PROMPT)
    with model.cache.add() as sequence:
        sequence.prefill(tokens[:16])
        model.cache.decode([sequence], tokens[:1])
        sequence.truncate(0)
        start = time.perf_counter()
        sequence.prefill(tokens)
        middle = time.perf_counter()
        sequence.truncate(0)
        for index in range(GENERATED):
            model.cache.decode([sequence], tokens[index : index + 1])
        return PROMPT / (middle - start), GENERATED / (time.perf_counter() - middle)


def race(name: str, options: argparse.Namespace, scratch: Path) -> None:
    folder, whole = folder_of(name), scratch / "whole.gguf"
    llama_cpp.convert(folder, whole)
    for form in options.form or FORMS:
        model = compile_as(folder, FORMS[form], scratch, options.threads)
        peer = llama_cpp.quantize(whole, FORMS[form].gguf, scratch / "peer.gguf")
        os.sync()
        rounds = []
        for _ in range(options.rounds):
            theirs = [llama_cpp.rates(peer, options.threads, PROMPT, GENERATED, flash) for flash in (False, True)]
            rounds.append([rates(model), *theirs])
        own, *peers = (
            [statistics.median(each) for each in zip(*engine, strict=True)] for engine in zip(*rounds, strict=True)
        )
        cells = [
            f"{mine:.1f} | {max(theirs):.1f} | {mine / max(theirs):.2f}"
            for mine, *theirs in zip(own, *peers, strict=True)
        ]
        print(f"| {name} | {form} | {' | '.join(cells)} |", flush=True)


def perplexity(model: kiln.llm.LanguageModel, tokens: list[int]) -> float:
    """As llama-perplexity has it: of the second half of each chunk."""
    losses = []
    for chunk in torch.tensor(tokens[: CHUNK * CHUNKS]).view(CHUNKS, CHUNK):
        with model.cache.add() as sequence:
            logits = sequence.prefill(chunk[:-1].numpy(), rows=CHUNK // 2 - 1)
        losses.append(float(torch.nn.functional.cross_entropy(torch.from_numpy(logits), chunk[CHUNK // 2 + 1 :])))
    return float(np.exp(np.mean(losses)))


def compare_quality(name: str, options: argparse.Namespace, scratch: Path) -> None:
    folder, whole, file = folder_of(name), scratch / "whole.gguf", scratch / "text"
    # Python's language reference, which comes with the interpreter.
    file.write_text(text := " ".join(" ".join(pydoc_data.topics.topics.values()).replace("\\", "").split()))
    tokens = transformers.AutoTokenizer.from_pretrained(folder).encode(text, verbose=False)
    llama_cpp.convert(folder, whole)
    own, theirs = [], []
    for form in (FORMS["float32"], FORMS["int8"], FORMS["int4"]):
        own.append(perplexity(kiln.llm.compile(folder, quantize=form.quantize, threads=options.threads), tokens))
        peer = llama_cpp.quantize(whole, form.gguf, scratch / "peer.gguf", as_it_comes=True)
        theirs.append(llama_cpp.perplexity(peer, file, options.threads, CHUNK, CHUNKS))
    for engine, (exact, *rounded) in (("Kiln", own), ("llama.cpp", theirs)):
        print(f"| {name} | {engine} | {exact:.3f} |", *(f"{it / exact - 1:+.2%} |" for it in rounded), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/llm --", description=__doc__)
    parser.add_argument("--model", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--form", action="append", choices=FORMS, help="may be repeated (default: all)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--perplexity", action="store_true", help="compare that, and not speed")
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    if options.perplexity:
        print("| model | engine | float32 | 8 bits | 4 bits |\n|---|---|--:|--:|--:|")
    else:
        print("| model | weights | prefill | llama.cpp | ratio | decode | llama.cpp | ratio |\n|---|---|" + "--:|" * 6)
    for name in options.model or (HUB if options.perplexity else NAMES):
        with tempfile.TemporaryDirectory() as scratch:
            (compare_quality if options.perplexity else race)(name, options, Path(scratch))


if __name__ == "__main__":
    main()
