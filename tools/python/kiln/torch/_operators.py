"""Which operators are converted, and by what. PyTorch decomposes the others."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch

from kiln.errors import UnsupportedError
from kiln.torch import _custom_op, _fast_paths
from kiln.torch._convert import BUILT_IN
from kiln.torch._convert.call import Converter, name_of


def _overloads(key: Any) -> list[str]:
    """The names of all that a key of the user's converters stands for."""
    target = key._opoverload if isinstance(key, torch.library.CustomOpDef) else key
    if isinstance(key, str):
        target = torch.ops
        for part in key.replace("::", ".").split("."):
            target = getattr(target, part, None)
    if isinstance(target, torch._ops.OpOverloadPacket):
        return [name_of(getattr(target, overload)) for overload in target.overloads()]
    if not isinstance(target, torch._ops.OpOverload):
        raise ValueError(f"{key!r} is no operator: expected one such as torch.ops.aten.gelu or 'aten.add.Tensor'")
    return [name_of(target)]


class Operators:
    def __init__(self, converters: Mapping[Any, Converter] | None = None) -> None:
        # One overload's converter wins over that of the whole operator.
        named = [(_overloads(key), converter) for key, converter in (converters or {}).items()]
        self._users = {name: it for names, it in sorted(named, key=lambda item: -len(item[0])) for name in names}
        self._all = BUILT_IN | _custom_op.converters | self._users

    def converter(self, target: Any) -> Converter:
        return self._all[name_of(target)]

    def is_users(self, target: Any) -> bool:
        return name_of(target) in self._users

    def decompositions(self, table: Mapping[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
        """Those of a table, and Kiln's own, whose operators have no converter."""
        known = [*table.items(), *_fast_paths.DECOMPOSITIONS.items()]
        return {target: decompose for target, decompose in known if name_of(target) not in self._all}

    def require_all(self, graph: torch.fx.Graph) -> None:
        calls = [node for node in graph.nodes if node.op == "call_function" and node.target is not operator.getitem]
        if missing := sorted({_described(node) for node in calls if name_of(node.target) not in self._all}):
            advice = "" if all("(" in name for name in missing) else ". `converters` can supply plain operators"
            raise UnsupportedError(f"these operators are not supported: {', '.join(missing)}{advice}")


def _described(node: torch.fx.Node) -> str:
    """The name of its operator, and in brackets why no converter can help."""
    name = name_of(node.target)
    if name.startswith("higher_order.auto_functionalized"):
        return f"{name_of(node.args[0])} (it changes its arguments)"
    return f"{name} (subgraphs cannot be imported)" if name.startswith("higher_order.") else name
