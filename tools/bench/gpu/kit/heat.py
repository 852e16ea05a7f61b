"""One case of the race."""

from __future__ import annotations

import copy
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import torch

from .cases import CASES, Case
from .runtime import BoundModel

Run = Callable[[], torch.Tensor]

TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2}
ROUNDS = 7
TURN_SECONDS = 0.1
SECONDS_TO_COMPILE = 150  # torch.compile is not started with less time left.


def prepare_weights(root: Path, folder: Path, module: torch.nn.Module) -> None:
    weights = module.state_dict()
    for index, name in enumerate(json.loads((folder / "weights.json").read_text())):
        weight = weights[name].reshape(-1)
        torch.from_file(str(folder / f"{index}.bin"), shared=True, size=weight.numel(), dtype=weight.dtype).copy_(
            weight
        )
    command = [f"{root}/bin/kiln", "pack-weights", "model.so", "model.onnx", "-o", "model.so.weights"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def bind(module: torch.nn.Module, inputs: list[torch.Tensor], dtype: torch.dtype, *, compiles: bool = False) -> Run:
    module = copy.deepcopy(module).to(inputs[0].device, dtype, memory_format=torch.channels_last)
    inputs = [it.to(dtype) if it.is_floating_point() else it for it in inputs]
    call = torch.compile(module, mode="reduce-overhead") if compiles else module
    return lambda: call(*inputs)


def seconds_per_run(run: Run, count: int, case: Case) -> float:
    """A network's time is its latency, so each run is waited for. An operator's runs follow each other at once."""
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(count):
        run()
        if not case.library:
            wait()
    wait()
    return (time.perf_counter() - start) / count


def measure(runs: dict[str, Run], case: Case) -> dict[str, float]:
    """The contestants take turns, and each gets its median."""
    counts = {name: max(1, round(TURN_SECONDS / seconds_per_run(run, 3, case))) for name, run in runs.items()}
    rounds = [{name: seconds_per_run(run, counts[name], case) for name, run in runs.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in runs}


def warmed_error(run: Run, expected: torch.Tensor) -> float:
    """The worst of a first run and of later ones, which replay a graph."""
    return float(torch.stack([(run().float() - expected).norm() / expected.norm() for _ in range(4)]).max())


def verdict(case: Case, times: dict[str, float]) -> str:
    if case.mark is None:
        return ""
    peer = "eager" if case.library else "compiled"
    outcome = "unmeasured" if peer not in times else "met" if times[peer] / times["kiln"] >= case.mark else "missed"
    return f"{case.mark}x {case.library or 'torch.compile'}: {outcome}"


def run_heat(name: str, root: Path, device: str, deadline: float) -> list[str]:
    """Gives the cells of its row."""
    # float32 means the same for everybody.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    case, folder = CASES[name], root / "cases" / name
    module = case.make_module()
    inputs = [it.to(device) for it in case.make_inputs()]
    prepare_weights(root, folder, module)
    expected = bind(module, inputs, torch.float32)()
    output = torch.full(expected.shape, torch.nan, dtype=case.stored_dtype, device=device)
    runs: dict[str, Run] = {
        "kiln": BoundModel(root / "lib/gpu/libkiln_runtime.so", folder / "model.so", inputs, output)
    }
    errors = {"kiln": warmed_error(runs["kiln"], expected)}
    if not errors["kiln"] <= TOLERANCES[case.dtype]:
        raise RuntimeError(f"the result is off by {errors['kiln']:.1e}")

    cells = {"kiln": "", "eager": "", "compiled": "" if case.library or case.uses_libraries else "out of time"}
    wants_compiled = cells["compiled"] and time.monotonic() < deadline - SECONDS_TO_COMPILE
    for peer in ["eager", "compiled"] if wants_compiled else ["eager"]:
        try:
            run = bind(module, inputs, case.dtype, compiles=peer == "compiled")
            errors[peer], runs[peer] = warmed_error(run, expected), run
        except Exception as failure:  # Such as on a machine without Triton or a C compiler.
            cells[peer] = f"fails: {type(failure).__name__}"
    times = measure(runs, case)
    for it, seconds in times.items():
        cells[it] = f"{1e3 * seconds:.3f}, {errors[it]:.1e}" + f", {seconds / times['kiln']:.2f}x" * (it != "kiln")
    cells["eager"] += f" ({case.library})" * bool(case.library)
    return [*cells.values(), verdict(case, times)]
