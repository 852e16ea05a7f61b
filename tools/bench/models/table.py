"""The results, as a Markdown table."""

import dataclasses
import itertools
import statistics

from tools.bench.models.engines import Sample

# Below this, a peer's time is largely that of its Python binding, which Kiln does not pay.
MIN_SCORED_MILLISECONDS = 0.1


@dataclasses.dataclass(frozen=True)
class Result:
    model: str
    compile_seconds: float
    kiln: list[Sample]  # One for each round.
    peers: dict[str, list[Sample]]  # The same, or one that stands for every round, or none if the peer failed.

    def speedup(self, *peers: str) -> float | None:
        """Over the fastest of `peers` in each round, or None if they all failed.

        Ratios are taken within a round, so that a slow minute of the machine hits both sides.
        """
        turns = [itertools.cycle(self.peers[peer]) for peer in peers if self.peers[peer]]
        if not turns:
            return None
        return statistics.median(
            min(next(theirs).milliseconds for theirs in turns) / ours.milliseconds for ours in self.kiln
        )

    def is_scored(self) -> bool:
        return all(_milliseconds(samples) >= MIN_SCORED_MILLISECONDS for samples in self.peers.values() if samples)

    @property
    def title(self) -> str:
        return self.model + ("" if self.is_scored() else " †")


def _milliseconds(samples: list[Sample]) -> float:
    return statistics.median(sample.milliseconds for sample in samples)


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def heading(columns: list[str]) -> str:
    return line(["model", *columns]) + "\n|---|" + "--:|" * len(columns)


def _rivals(peers: list[str]) -> dict[str, list[str]]:
    """Whom each column of speed-ups compares with."""
    return {peer: [peer] for peer in peers} | ({"the faster peer": peers} if len(peers) > 1 else {})


def header(peers: list[str]) -> str:
    times = [f"{engine} (ms)" for engine in ["Kiln", *peers]]
    return heading([*times, *(f"speed-up over {name}" for name in _rivals(peers)), "compile (s)", "error"])


def _time_cell(samples: list[Sample]) -> str:
    if not samples:
        return "fails"
    milliseconds = _milliseconds(samples)
    return f"{milliseconds:.4g}" if milliseconds < 1000 else f"{milliseconds:.0f}"


def row(result: Result) -> str:
    times = map(_time_cell, [result.kiln, *result.peers.values()])
    speedups = [result.speedup(*rivals) for rivals in _rivals(list(result.peers)).values()]
    cells = ["fails" if speedup is None else f"{speedup:.2f}" for speedup in speedups]
    error = max(sample.error for sample in result.kiln)
    return line([result.title, *times, *cells, f"{result.compile_seconds:.1f}", f"{error:.1e}"])


def _mean_cell(results: list[Result], rivals: list[str]) -> str:
    speedups = [speedup for result in results if (speedup := result.speedup(*rivals)) is not None]
    if not speedups:
        return ""
    count = f" (of {len(speedups)})" if len(speedups) < len(results) else ""
    return f"**{statistics.geometric_mean(speedups):.2f}**{count}"


def footer(results: list[Result], peers: list[str]) -> list[str]:
    lines = []
    if scored := [result for result in results if result.is_scored()]:
        means = [_mean_cell(scored, rivals) for rivals in _rivals(peers).values()]
        lines.append(line([f"**geometric mean of {len(scored)}**", *[""] * (1 + len(peers)), *means, "", ""]))
    if len(scored) < len(results):
        lines += ["", "† Left out of the mean: so short that a peer's time is largely that of its Python binding."]
    return lines
