"""The command line of a run of `kiln tune`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Limits:
    seconds: float | None
    trials: int | None
    seed: int
    chooses: bool = True


@dataclass(frozen=True)
class Job:
    """What all runs for one model share."""

    model: Path
    inputs: Path | None
    options: tuple[str, ...]

    def measures_elsewhere(self) -> bool:
        return any(option.startswith("--rpc") for option in self.options)

    def arguments(self, records: Path, limits: Limits) -> list[str]:
        flags = {"output": records, "inputs": self.inputs, "time-budget": limits.seconds}
        flags |= {"trials": limits.trials, "seed": limits.seed}
        given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        return ["tune", str(self.model), *self.options, *given, "--json", *["--search-only"] * (not limits.chooses)]
