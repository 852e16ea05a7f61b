"""Formulas of sizes that come as Python's text. They are parsed, never run."""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from kiln.errors import UnsupportedError

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Not: torch.sym_not,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}

# By the last part of their names.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": torch.sym_max,
    "min": torch.sym_min,
    "float": torch.sym_float,
    "sym_float": torch.sym_float,
    "int": torch.sym_int,
    "_sym_sqrt": torch._sym_sqrt,
    "abs": operator.abs,
    "round": round,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
}


def evaluate(text: str, look_up: Callable[[str], Any], apply: Callable[..., Any] = operator.call) -> Any:
    """`look_up` gives the size that a name or a subscript stands for, or None. `apply` calls a function on sizes."""

    def fold(function: Callable[..., Any], operands: list[ast.expr]) -> Any:
        values = [value_of(operand) for operand in operands]
        return (
            apply(function, *values)
            if len(values) == 1
            else functools.reduce(functools.partial(apply, function), values)
        )

    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return number
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return fold(_OPERATORS[type(op)], [operand])
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return fold(_OPERATORS[type(op)], [left, right])
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return fold(_OPERATORS[type(comparison)], [left, right])
            case ast.BoolOp(op, operands):
                return fold(_OPERATORS[type(op)], operands)
            case ast.IfExp(condition, if_true, if_false):
                return apply(torch.sym_ite, *map(value_of, (condition, if_true, if_false)))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [_, *_] as operands, []) if name in _FUNCTIONS:
                return fold(_FUNCTIONS[name], operands)
        if (size := look_up(ast.unparse(node))) is None:
            raise UnsupportedError(f"`{ast.unparse(node)}` in the formula `{text}` is not supported")
        return size

    try:
        return value_of(ast.parse(text, mode="eval").body)
    except SyntaxError:
        raise UnsupportedError(f"the formula `{text}` is not supported") from None
