"""How a traced tensor lies in memory."""

from typing import Any

import torch


def memory_order(example: torch.Tensor) -> list[int] | None:
    """A traced tensor's axes from the outermost in memory, or None unless its elements lie side by side."""

    def formula(size: Any) -> Any:
        if not isinstance(size, torch.SymInt):
            return size
        # Strides guard against empty axes with max(1, n).
        is_guard = lambda term: type(term).__name__ == "Max" and len(term.args) == 2 and term.args[0] == 1  # noqa: E731
        return size.node.expr.replace(is_guard, lambda term: term.args[1]).expand()

    extents, strides = [*map(formula, example.shape)], [*map(formula, example.stride())]
    if 0 in extents:
        return list(range(example.ndim))
    order, span = [], 1
    pending = list(range(example.ndim))
    while pending:
        inner = [axis for axis in pending if extents[axis] == 1 or strides[axis] == span]
        if not inner:
            return None
        order.append(inner[-1])
        pending.remove(inner[-1])
        span = span * extents[inner[-1]]
        span = span if isinstance(span, int) else span.expand()
    return order[::-1]
