"""What a running model calls in Python: functions by name, and the code of outside back ends."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from kiln.errors import UnsupportedError

if TYPE_CHECKING:
    from kiln._module import Function
    from kiln.relax.pattern import Pattern

F = TypeVar("F", bound=Callable[..., object])

Functions = Mapping[str, Callable[..., object]]

_registered: dict[str, Callable[..., object]] = {}


def register_func(name: str, *, override: bool = False) -> Callable[[F], F]:
    """A decorator that lets graphs call a function as `R.call_dps_packed(name, ...)`.

    The function gets NumPy arrays for the inputs and the outputs, and then any sizes. It fills the outputs.
    """
    if not isinstance(name, str):
        raise TypeError('register_func needs a name, as in @kiln.register_func("my.op")')

    def register(function: F) -> F:
        if name in _registered and not override:
            raise ValueError(f"{name!r} is registered already; pass override=True to replace it")
        _registered[name] = function
        return function

    return register


@dataclass(frozen=True)
class Composite:
    """The operators that a pattern matched, as a function whose parameters are the pattern's leaves.

    `is_constant` tells for each parameter whether it is always the same weights.
    """

    pattern: str
    function: Function
    is_constant: tuple[bool, ...]


class BackEnd(abc.ABC):
    """Takes over the parts of a graph that match its patterns. The artifact holds the code that it generates."""

    #: Identifies it in artifacts. It cannot hold a colon.
    name: str

    @abc.abstractmethod
    def patterns(self) -> Mapping[str, Pattern]:
        """By name. Earlier ones win."""

    @abc.abstractmethod
    def generate(self, composite: Composite) -> str | None:
        """Any text from which `load` can make the function, or None to leave the operators to Kiln."""

    @abc.abstractmethod
    def load(self, code: str) -> Callable[..., object]:
        """A function that takes the composite's parameters and fills its result, as with `register_func`."""


class Host:
    """Serves the calls of one artifact."""

    def __init__(self, functions: Functions, back_ends: Sequence[BackEnd]) -> None:
        self._functions = dict(functions)
        self._back_ends = {back_end.name: back_end for back_end in back_ends}
        self._loaded: dict[str, Callable[..., object]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Host, (self._functions, list(self._back_ends.values()))

    def __call__(self, name: str, inputs: list[Any], outputs: list[Any], sizes: list[int]) -> None:
        for tensor in inputs:
            tensor.flags.writeable = False
        returned = self._find(name)(*inputs, *outputs, *sizes)
        results = returned if isinstance(returned, tuple | list) else [returned]
        if not all(result is None or any(result is output for output in outputs) for result in results):
            raise TypeError(f"`{name[:80]}` returned a value, but must fill its outputs, as in `out[...] = value`")

    def _find(self, name: str) -> Callable[..., object]:
        for table in (self._functions, self._loaded, _registered):
            if name in table:
                return table[name]
        back_end, _, code = name.partition(":")
        if back_end in self._back_ends:
            return self._loaded.setdefault(name, self._back_ends[back_end].load(code))
        if code:
            raise UnsupportedError(f"the model needs the back end `{back_end}`: pass it in back_ends")
        raise UnsupportedError(f"the model calls `{name}`: define it with kiln.register_func, or pass it in functions")
