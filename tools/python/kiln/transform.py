"""Passes. A pass is any function from a module to a module."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kiln import _compiler, _native
from kiln._host import BackEnd, Composite
from kiln._module import Function, Module, PrimFunc
from kiln._schedule import Schedule
from kiln.errors import CompileError

__all__ = ["Pass", "Sequential", "apply_rules", "builtin", "gradient", "kernel_pass", "offload", "options"]

Pass = Callable[[Module], Module]

_options: ContextVar[tuple[str, ...]] = ContextVar("options", default=())


@contextmanager
def options(
    *, target: str | Mapping[str, Any] = "llvm", strict_math: bool = False, mixed_precision: str | None = None
) -> Iterator[None]:
    """Sets what the built-in passes work for. `kiln.compile` does so for its pipeline."""
    token = _options.set(tuple(_compiler.code_options(target, strict_math, mixed_precision)))
    try:
        yield
    finally:
        _options.reset(token)


@dataclass(frozen=True)
class _Builtin:
    names: tuple[str, ...]
    without: tuple[str, ...]

    def __call__(self, module: Module) -> Module:
        with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
            before, after = Path(folder, "before.py"), Path(folder, "after.py")
            module.save(before)
            passes = [f"--passes={name}" for name in self.names] + [f"--disabled-pass={it}" for it in self.without]
            _compiler.run(
                ["opt", str(before), f"--output={after}", *passes, *_options.get()], alias=(f"{before}: ", "")
            )
            return Module.load(after)


def builtin(*names: str, without: Iterable[str] = ()) -> Pass:
    """Kiln's own passes and stages, in this order, as `kiln opt --list-passes` names them."""
    return _Builtin(names, tuple(without))


class Sequential:
    """One pass after another. A name stands for a built-in pass."""

    def __init__(self, passes: Iterable[Pass | str]) -> None:
        self._passes: list[Pass] = []
        for step in passes:
            step = builtin(step) if isinstance(step, str) else step
            last = self._passes[-1] if self._passes else None
            # Each trip to the compiler copies the weights.
            if isinstance(step, _Builtin) and isinstance(last, _Builtin) and step.without == last.without:
                self._passes[-1] = _Builtin(last.names + step.names, step.without)
            else:
                self._passes.append(step)

    def __call__(self, module: Module) -> Module:
        for step in self._passes:
            module = step(module)
            if not isinstance(module, Module):
                raise TypeError(f"the pass {step!r} returned {type(module).__name__}, not a module")
        return module


def kernel_pass(transform: Callable[[PrimFunc], PrimFunc | None]) -> Pass:
    """The pass that applies a function to each kernel. None leaves one as it is."""

    def run(module: Module) -> Module:
        results = {name: transform(kernel) for name, kernel in module.items() if isinstance(kernel, PrimFunc)}
        return module.updated({name: kernel for name, kernel in results.items() if kernel is not None})

    return run


def apply_rules(*rules: Callable[[Schedule], bool]) -> Pass:
    """The pass that schedules each kernel by the first rule that returns True. Kiln's own rules take the rest.

    A rule gets a new schedule of one kernel. Graphs have kernels once the pass `fuse` has run.
    """

    def schedule(kernel: PrimFunc) -> PrimFunc | None:
        for rule in () if kernel._module.is_scheduled(kernel.name) else rules:
            attempt = Schedule(kernel)
            applies = rule(attempt)
            if not isinstance(applies, bool):
                raise TypeError(f"the rule {rule!r} must return whether it applies, not {applies!r}")
            if applies:
                scheduled: PrimFunc = attempt.mod[kernel.name]
                return scheduled
        return None

    return kernel_pass(schedule)


def gradient(function: str = "main", with_respect_to: str | Iterable[str] | None = None, *, result: int = 0) -> Pass:
    """The pass that adds `FUNCTION_adjoint`, which gives the function's results and then the gradients of one of them.

    Args:
        function: The name of a graph.
        with_respect_to: The names of some of its parameters. The default is all that are tensors of floats.
        result: Which to differentiate. Unless it has rank 0, the adjoint takes its gradient as a last input.

    Raises:
        UnsupportedError: An operator between those parameters and the result has no gradient.
    """
    names = [with_respect_to] if isinstance(with_respect_to, str) else with_respect_to
    parameters = None if names is None else list(names)
    if not all(isinstance(name, str) for name in [function, *(parameters or [])]):
        raise TypeError("the function and its parameters are given by their names")

    def run(module: Module) -> Module:
        if not isinstance(module.get(function), Function):
            raise CompileError(f"the module has no graph `{function}`, only {', '.join(module._native.graphs())}")
        return Module._of(_native.with_adjoint(module._native, function, parameters, result))

    return run


def offload(back_end: BackEnd) -> Pass:
    """The pass that hands to an outside back end what its patterns match."""

    def generate(pattern: str, module: _native.Module, is_constant: list[bool]) -> str | None:
        code = back_end.generate(Composite(pattern, Function(module, "main"), tuple(is_constant)))
        if not isinstance(code, str | None):
            raise TypeError(f"the back end `{back_end.name}` generated {type(code).__name__}, not text")
        return code

    def run(module: Module) -> Module:
        patterns = [(name, pattern._native) for name, pattern in back_end.patterns().items()]
        return Module._of(_native.offload(module._native, back_end.name, patterns, generate))

    return run
