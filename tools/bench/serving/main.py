"""Serves MiniLM to concurrent callers with requests of mixed lengths, under Kiln and ONNX Runtime in turns."""

import argparse
import concurrent.futures
import dataclasses
import itertools
import os
import pathlib
import statistics
import subprocess
import tempfile
import time

import huggingface_hub
import numpy as np

from tools.bench.serving.servers import Caller, Kiln, OnnxRuntime, Request

LENGTHS = (8, 12, 16, 23, 32, 47, 64, 128)
MAX_ERROR = 1e-4
# Longer than either engine's threads spin.
REST_SECONDS = 0.3


@dataclasses.dataclass
class Figures:
    requests_per_second: float
    p99_ms: float


def make_requests() -> list[Request]:
    random = np.random.default_rng(0)
    batches = [random.integers(1000, 30000, (1, length)) for length in random.permutation(LENGTHS * 8)]
    return [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)} for ids in batches
    ]


def serve(callers: list[Caller], requests: list[Request], seconds: float) -> Figures:
    def keep_calling(index: int) -> list[float]:
        latencies: list[float] = []
        for request in itertools.islice(itertools.cycle(requests), index * len(LENGTHS), None):
            called = time.perf_counter()
            if called > start + seconds:
                break
            callers[index](request)
            latencies.append(time.perf_counter() - called)
        return latencies

    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(len(callers)) as threads:
        latencies = np.concatenate(list(threads.map(keep_calling, range(len(callers)))))
    return Figures(len(latencies) / (time.perf_counter() - start), float(np.percentile(latencies, 99)) * 1000)


def warm_up_and_check(callers: list[Caller], reference: Caller, requests: list[Request]) -> None:
    for request in {request["input_ids"].shape: request for request in requests}.values():
        expected = reference(request)
        for call in callers:
            if not np.linalg.norm(call(request) - expected) <= MAX_ERROR * np.linalg.norm(expected):
                raise SystemExit("error: the engines disagree")


def race(kiln: Kiln, peers: list[OnnxRuntime], count: int, options: argparse.Namespace) -> str:
    requests = make_requests()
    engines: list[Kiln | OnnxRuntime] = [kiln, *peers]
    teams = [[engine.new_caller() for _ in range(count)] for engine in engines]
    warm_up_and_check([team[0] for team in teams] + teams[0][1:], teams[-1][0], requests)
    rounds = [[serve(team, requests, options.seconds) for team in teams] for _ in range(options.rounds)]
    rates = [statistics.median(turn.requests_per_second for turn in turns) for turns in zip(*rounds, strict=True)]
    tails = [statistics.median(turn.p99_ms for turn in turns) for turns in zip(*rounds, strict=True)]
    rate, tail = max(rates[1:]), min(tails[1:])
    throughput = f"{rates[0]:.0f} | {rate:.0f} | {rates[0] / rate:.2f}"
    return f"| {count} | {throughput} | {tails[0]:.1f} | {tail:.1f} | {tail / tails[0]:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kiln", type=pathlib.Path, required=True)
    parser.add_argument("--runtime", type=pathlib.Path, required=True)
    parser.add_argument("--callers", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()

    model = pathlib.Path(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    with tempfile.TemporaryDirectory() as scratch:
        artifact = pathlib.Path(scratch, "model.so")
        subprocess.check_call([options.kiln, "compile", model, "-o", artifact])
        kiln = Kiln(options.runtime, artifact)
    peers = [OnnxRuntime(model, threads) for threads in {1, len(os.sched_getaffinity(0))}]
    print("| callers | Kiln (requests/s) | onnxruntime | ratio | Kiln (p99, ms) | onnxruntime | ratio |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for count in options.callers:
        print(race(kiln, peers, count, options), flush=True)


if __name__ == "__main__":
    main()
