"""Races language models against llama.cpp, or compares what quantising costs each."""

import argparse
import functools
import os
import pydoc_data.topics
import tempfile
import time
from pathlib import Path

import kiln
import numpy as np
import torch
import transformers

from tools.bench.llm import llama_cpp
from tools.bench.llm.models import FORMS, HUB, NAMES, compile_as, folder_of

PROMPT = 512
CHUNK, CHUNKS = 512, 32


def rates(model: kiln.llm.LanguageModel, steps: int) -> tuple[float, float]:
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
        for index in range(steps):
            model.cache.decode([sequence], tokens.take([index], mode="wrap"))
        return PROMPT / (middle - start), steps / (time.perf_counter() - middle)


def race(name: str, options: argparse.Namespace, scratch: Path) -> None:
    folder, whole = folder_of(name), scratch / "whole.gguf"
    llama_cpp.convert(folder, whole)
    for form in options.form or FORMS:
        model = compile_as(folder, FORMS[form], scratch, options.threads)
        peer = llama_cpp.quantize(whole, FORMS[form].gguf, scratch / "peer.gguf")
        os.sync()
        engines = [functools.partial(rates, model, options.steps)] + [
            functools.partial(llama_cpp.rates, program, peer, options.threads, PROMPT, options.steps, flash)
            for program in ("llama-bench", *options.llama_bench)
            for flash in (False, True)
        ]
        own, *peers = np.median([[engine() for engine in engines] for _ in range(options.rounds)], axis=0)
        better = np.maximum(peers[0::2], peers[1::2])
        cells = [
            " | ".join([f"{mine:.1f}", *(f"{rate:.1f} ({mine / rate:.2f}x)" for rate in theirs)])
            for mine, theirs in zip(own, better.T, strict=True)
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


def existing(text: str) -> Path:
    path = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), text).absolute()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"{path} is no file")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="./bazelw run //tools/bench/llm --", description=__doc__)
    parser.add_argument("--model", action="append", choices=NAMES, help="may be repeated (default: all)")
    parser.add_argument("--form", action="append", choices=FORMS, help="may be repeated (default: all)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=128, help="of decoding")
    parser.add_argument("--llama-bench", action="append", type=existing, default=[], help="another build to race")
    parser.add_argument("--perplexity", action="store_true", help="compare that, and not speed")
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    if options.perplexity:
        print("| model | engine | float32 | 8 bits | 4 bits |\n|---|---|--:|--:|--:|")
    else:
        peers = "conda-forge's |" + " another build |" * len(options.llama_bench)
        print(f"| model | weights | prefill | {peers} decode | {peers}")
        print("|---|---|" + "--:|" * (4 + 2 * len(options.llama_bench)))
    for name in options.model or (HUB if options.perplexity else NAMES):
        with tempfile.TemporaryDirectory() as scratch:
            (compare_quality if options.perplexity else race)(name, options, Path(scratch))


if __name__ == "__main__":
    main()
