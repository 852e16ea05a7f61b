"""Patterns describe a piece of graph by what computes its result:

    x, w, b = wildcard(), is_const(), is_const()
    dense = is_op("matmul")(x, w) + b
    dense_relu = is_op("nn.relu")(dense) | dense

A pattern that occurs twice matches the same value both times, and commutative operands match in either order.
"""

from __future__ import annotations

from collections.abc import Callable

from kiln import _native

__all__ = ["Pattern", "is_const", "is_op", "wildcard"]


class Pattern:
    """`a | b` tries `a` first. Among operands, a number matches a constant with that one element."""

    def __init__(self, native: _native.Pattern) -> None:
        self._native = native

    def __or__(self, other: Pattern) -> Pattern:
        return Pattern(self._native.either(other._native))

    def __add__(self, other: Pattern | float) -> Pattern:
        return is_op("add")(self, other)

    def __sub__(self, other: Pattern | float) -> Pattern:
        return is_op("subtract")(self, other)

    def __mul__(self, other: Pattern | float) -> Pattern:
        return is_op("multiply")(self, other)

    def __truediv__(self, other: Pattern | float) -> Pattern:
        return is_op("divide")(self, other)

    __radd__ = __add__
    __rmul__ = __mul__


def wildcard() -> Pattern:
    """Any value."""
    return Pattern(_native.Pattern.any())


def is_const() -> Pattern:
    """A constant, or what folding will make one."""
    return Pattern(_native.Pattern.weight())


def is_op(name: str) -> Callable[..., Pattern]:
    """A function from operands to the pattern of that operator, which is named as in a printed script."""

    def of(*operands: Pattern | float) -> Pattern:
        natives = [it._native if isinstance(it, Pattern) else _native.Pattern.number(it) for it in operands]
        return Pattern(_native.Pattern.operator(name.removeprefix("relax.").removeprefix("R."), natives))

    return of
