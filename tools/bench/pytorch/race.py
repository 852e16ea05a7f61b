"""Compiles one model with each engine, and times them in turns."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any

from tools.bench.models import engines
from tools.bench.models.case import BenchError, check_error, relative_error

# Long enough for the other engine's threads to stop spinning.
_WARM_UP_SECONDS = 0.3


@dataclasses.dataclass(frozen=True)
class Rules:
    threads: int
    rounds: int
    seconds: float
    inductor_options: Mapping[str, Any]


@dataclasses.dataclass
class Record:
    """Of one engine on one model."""

    compile_seconds: float
    milliseconds: list[float] = dataclasses.field(default_factory=list)  # One for each round.
    error: float = 0


def race(name: str, rules: Rules) -> dict[str, Record]:
    # Only the process of a model loads these, which take seconds and keep threads and memory.
    import kiln
    import torch

    from tools.bench.pytorch import suite

    if name not in suite.ARCHITECTURES:
        raise BenchError(f"expected one of {', '.join(suite.ARCHITECTURES)}")
    torch.set_num_threads(rules.threads)
    module, inputs = suite.prepare(suite.ARCHITECTURES[name])
    backend_options = {"threads": rules.threads, "cache": False, "fallback": False}
    compilers: dict[str, Callable[[], Any]] = {
        "kiln": lambda: kiln.compile(torch.export.export(module, inputs), threads=rules.threads, cache=False),
        "backend": lambda: torch.compile(module, backend=kiln.torch.backend, dynamic=False, options=backend_options),
        "inductor": lambda: torch.compile(module, fullgraph=True, dynamic=False),
        "eager": lambda: module,
    }
    models, records = {}, {}
    # Dynamo too must know that Inductor will freeze the weights, so this cannot be an option of torch.compile.
    with torch.no_grad(), torch._inductor.config.patch({"freezing": True, **rules.inductor_options}):
        expected = module(*inputs).numpy()
        for engine, compile_model in compilers.items():
            start = time.perf_counter()
            models[engine] = compile_model()
            models[engine](*inputs)
            records[engine] = Record(time.perf_counter() - start)
        for _ in range(rules.rounds):
            for engine, record in records.items():
                record.milliseconds.append(_turn(models[engine], inputs, rules.seconds))
                record.error = max(record.error, relative_error(models[engine](*inputs).numpy(), expected))
                check_error(engine, record.error)
    return records


def _turn(model: Callable[..., object], inputs: tuple[object, ...], seconds: float) -> float:
    engines.median_milliseconds(lambda: model(*inputs), _WARM_UP_SECONDS)
    return engines.median_milliseconds(lambda: model(*inputs), seconds)


def architectures() -> list[str]:
    from tools.bench.pytorch import suite

    return list(suite.ARCHITECTURES)
