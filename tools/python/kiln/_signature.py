"""What an entry takes and gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Inputs = Sequence[Any] | Mapping[str, Any]

_KINDS: Sequence[Literal["tensor", "scalar", "sequence", "optional", "handle"]]
_KINDS = ("tensor", "scalar", "sequence", "optional", "handle")


@dataclass(frozen=True)
class ValueInfo:
    """An input or an output of a model.

    An extent of `shape` is a number, a symbol or a formula of symbols, or None if only a run can tell. A sequence or
    an optional has the `dtype` and `shape` of its `item`. An input that is `in_place` is state, which a run writes.
    """

    name: str
    kind: Literal["tensor", "scalar", "sequence", "optional", "handle"]
    dtype: str
    shape: tuple[int | str | None, ...] | None
    in_place: bool = False
    item: ValueInfo | None = None

    def __str__(self) -> str:
        if self.item is not None:
            return f"{self.name}: {self.kind}<{str(self.item).rpartition(': ')[2]}>"
        extents = "..." if self.shape is None else ", ".join("?" if it is None else str(it) for it in self.shape)
        return f"{self.name}: {self.dtype}[{extents}]"


def _value_info(fields: Any) -> ValueInfo:
    name, kind, dtype, shape, in_place, inner = fields
    item = None if inner is None else _value_info(inner)
    return ValueInfo(name, _KINDS[kind], item.dtype if item else dtype, item.shape if item else shape, in_place, item)


class Signature:
    def __init__(self, entry: tuple[str, list[Any], list[Any]]) -> None:
        self.name = entry[0]
        self.inputs = tuple(map(_value_info, entry[1]))
        self.outputs = tuple(map(_value_info, entry[2]))
        self._positions = {info.name: position for position, info in enumerate(self.inputs)}

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.inputs))}) -> ({', '.join(map(str, self.outputs))})"

    def collect(self, inputs: Inputs) -> tuple[Any, ...]:
        if not isinstance(inputs, Mapping | list | tuple):
            raise TypeError(f"expected a list or a dictionary of inputs, not {type(inputs).__name__}")
        return self.in_order((), inputs) if isinstance(inputs, Mapping) else self.in_order(inputs, {})

    def in_order(self, positional: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        if len(positional) > len(self.inputs):
            raise TypeError(f"{self._expectation()}, but got {len(positional)}")
        for name in named:
            if name not in self._positions:
                raise TypeError(f"there is no input `{name}`: {self._expectation()}")
            if self._positions[name] < len(positional):
                raise TypeError(f"input `{name}` is given twice")
        rest = self.inputs[len(positional) :]
        for info in rest:
            if info.name not in named and info.kind != "optional":
                raise TypeError(f"input `{info.name}` is missing: {self._expectation()}")
        return (*positional, *[named.get(info.name) for info in rest])

    def _expectation(self) -> str:
        return f"the model takes ({', '.join(map(str, self.inputs))})"
