"""Holds Kiln's results against those of eager PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import kiln
import torch
from torch.utils._pytree import tree_leaves

_TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


class Lambda(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def export(function: Callable[..., Any], *inputs: Any, dynamic: Sequence[Any] | None = None) -> Any:
    """`dynamic` has what `dynamic_shapes` would for each input."""
    return torch.export.export(Lambda(function), inputs, dynamic_shapes=dynamic and (tuple(dynamic),))


def assert_same(actual: Any, expected: Any, tolerance: float | None = None) -> None:
    """The nesting may differ, and a number may have become a tensor."""
    actual, expected = tree_leaves(actual), [leaf for leaf in tree_leaves(expected) if leaf is not None]
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert torch.as_tensor(ours, dtype=torch.float64).item() == theirs
            continue
        allowed = tolerance or _TOLERANCES.get(theirs.dtype, 0)
        torch.testing.assert_close(torch.as_tensor(ours), theirs.detach(), rtol=allowed, atol=allowed, equal_nan=True)


def check(function: Callable[..., Any], *cases: tuple[Any, ...], dynamic: Sequence[Any] | None = None) -> kiln.Model:
    """Exports with the first of the cases, and runs them all."""
    model = kiln.compile(export(function, *cases[0], dynamic=dynamic))
    for inputs in cases:
        assert_same(model(*inputs), function(*inputs))
    return model
