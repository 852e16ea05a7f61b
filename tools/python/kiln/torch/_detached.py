"""What autograd would give no gradient. Decomposing a program drops that, but keeps where each node came from."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch

_MARK = "kiln_is_detached"
_SETS_MODE = "wrap_with_set_grad_enabled"
_DETACHES = ("aten.detach.default", "aten.detach_.default", _SETS_MODE)


def _with_ancestors(sources: Iterable[Any]) -> Iterator[Any]:
    for source in sources:
        yield source
        yield from _with_ancestors(source.from_node)


def mark_detached(plain: torch.fx.Graph, original: torch.fx.Graph) -> None:
    enabling = {node.name for node in original.nodes if str(node.target) == _SETS_MODE and node.args[0]}
    for node in plain.nodes:
        sources = _with_ancestors(node.meta.get("from_node", ()))
        node.meta[_MARK] = any(source.target in _DETACHES and source.name not in enabling for source in sources)


def is_detached(node: torch.fx.Node) -> bool:
    return bool(node.meta.get(_MARK))
