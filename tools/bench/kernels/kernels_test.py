"""Checks the benchmark's arithmetic and errors. No figure of speed is expected of a machine that runs tests."""

import json
import subprocess

import pytest

KERNELS = "tools/bench/kernels/kernels"


def test_rates_follow_from_the_time_and_the_peak() -> None:
    options = ["--benchmark_filter=gemm/m37_n1536_k384", "--benchmark_min_time=0.2s", "--benchmark_format=json"]
    report = json.loads(subprocess.check_output([KERNELS, "--threads=1", *options]))

    [gemm] = report["benchmarks"]
    assert 0 < gemm["fastest_us"] <= gemm["real_time"]
    assert gemm["GFLOP/s"] == pytest.approx(2 * 37 * 1536 * 384 / (gemm["fastest_us"] * 1e3))
    assert gemm["GB/s"] / gemm["GFLOP/s"] == pytest.approx(
        4 * (37 * 384 + 384 * 1536 + 37 * 1536) / (2 * 37 * 1536 * 384)
    )
    share_of_fma_peak = 100 * gemm["GFLOP/s"] / float(report["context"]["peak_fma"].split()[0])
    assert gemm["%peak"] >= 0.99 * share_of_fma_peak > 0


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--threads=0", 2, "--threads must be a positive number"),
        ("--thread=1", 2, "unknown option --thread=1"),
        ("--target=llvm -mtriple=aarch64-linux-gnu", 1, "aarch64"),
    ],
)
def test_refuses(option: str, status: int, message: str) -> None:
    done = subprocess.run([KERNELS, option], capture_output=True, text=True)
    assert done.returncode == status
    assert message in done.stderr
