"""What a converter is, and what it is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch

from kiln._objects import Expr, Size
from kiln.relax import BlockBuilder
from kiln.torch._convert.tensors import dtype_name
from kiln.torch._symbols import Symbols

# Takes a `Call`, and then every argument of the operator's schema by position.
Converter: TypeAlias = Callable[..., Any]

C = TypeVar("C", bound=Converter)


@dataclass(frozen=True)
class Call:
    """One use of an operator."""

    node: torch.fx.Node
    builder: BlockBuilder
    #: The arguments as PyTorch traced them, with fake tensors.
    examples: tuple[Any, ...]
    symbols: Symbols

    @property
    def dtype(self) -> str:
        """The element type that PyTorch gives the result, or the first of several."""
        return dtype_name(self._result.dtype)

    @property
    def shape(self) -> tuple[Size | None, ...]:
        """Likewise the shape. An extent is None if only this operator can tell it."""
        return tuple(map(self.symbols.translate, self._result.shape))

    def require(self, condition: Expr | bool, message: str, *sizes: Size) -> None:
        """Has each run check a condition on sizes, unless it is proved. Each `{}` of the message shows a size."""
        self.symbols.require(condition, message, *sizes)

    def proves(self, condition: Expr | bool) -> bool:
        """Whether a condition on sizes is known to hold in every run."""
        return self.builder.simplify(condition) is True

    @property
    def _result(self) -> torch.Tensor:
        result = self.node.meta["val"]
        return result[0] if isinstance(result, tuple | list) else result


def name_of(target: Any) -> str:
    """Such as `aten.add.Tensor` or `operator.mul`."""
    if isinstance(target, torch._ops.OpOverload):
        return str(target)
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order.{target.name()}"
    return f"{getattr(target, '__module__', None)}.{getattr(target, '__name__', target)}".removeprefix("_")


class Table:
    """The converters of one family."""

    def __init__(self) -> None:
        self.by_name: dict[str, Converter] = {}

    def __call__(self, operators: str, namespace: str = "aten") -> Callable[[C], C]:
        """A decorator. In `"relu add.Tensor"`, a name without an overload is the default one."""

        def add(converter: C) -> C:
            for name in operators.split():
                self.by_name[f"{namespace}.{name}" + ("" if "." in name else ".default")] = converter
            return converter

        return add
