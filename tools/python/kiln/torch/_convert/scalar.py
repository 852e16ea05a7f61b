"""Numbers that only a run can tell, and assertions. Integers and bools are sizes, and floats are tensors of rank 0."""

import math
import operator
from typing import Any

import torch

from kiln._objects import Expr, Size, Value, resolved
from kiln.errors import UnsupportedError
from kiln.script import R, T
from kiln.torch._convert.call import Call, Table, name_of
from kiln.torch._convert.tensors import Formula, Number, cast, is_float, read_size, reshape, size_of, tensor

converts = Table()

# A symbol is never negative, so one for an integer of any sign counts from here. Products of it must not overflow.
LEAST_INTEGER = -(2**40)


def _power(base: Size, exponent: Size) -> Any:
    if not isinstance(exponent, int) or exponent < 0:
        return to_size(tensor(base, "int64") ** tensor(exponent, "int64"))
    return size_of([base] * exponent)


def _unchanged(x: Any) -> Any:
    return x


def _whole(rounding: Formula) -> Formula:
    return lambda x: cast(rounding(x), "int64")


# How to apply each of Python's functions to sizes, if it can be, and to tensors of float64.
_FUNCTIONS: dict[Formula, tuple[Formula | None, Formula | None]] = {
    **{getattr(operator, name): (getattr(operator, name),) * 2 for name in "add sub mul neg lt le gt ge".split()},
    **{getattr(operator, name): (getattr(operator, name), None) for name in "and_ or_ xor lshift rshift".split()},
    operator.pos: (_unchanged, _unchanged),
    operator.abs: (T.abs, R.abs),
    operator.truediv: (None, R.divide),
    operator.floordiv: (operator.floordiv, R.floor_divide),
    operator.mod: (operator.mod, R.floor_mod),
    operator.pow: (_power, R.power),
    operator.eq: (operator.eq, R.equal),
    operator.ne: (operator.ne, R.not_equal),
    math.floor: (_unchanged, _whole(R.floor)),
    math.ceil: (_unchanged, _whole(R.ceil)),
    math.trunc: (_unchanged, _whole(R.trunc)),
    round: (_unchanged, _whole(R.round)),
    torch.sym_int: (lambda x: x.astype("int64"), _whole(R.trunc)),
    torch.sym_float: (None, _unchanged),
    torch.sym_not: (operator.invert, None),
    torch.sym_max: (T.max, R.maximum),
    torch.sym_min: (T.min, R.minimum),
    torch.sym_ite: (T.Select, lambda condition, a, b: R.where(cast(condition, "bool"), a, b)),
    torch._sym_sqrt: (None, R.sqrt),
}


def to_size(x: Value, least: int = LEAST_INTEGER) -> Any:
    """The number that a tensor of one element holds."""
    if is_float(x.dtype):
        return reshape(cast(x, "float64"), [])
    return resolved(read_size(x) != 0) if x.dtype == "bool" else read_size(cast(x, "int64"), least)


def compute(function: Formula, *operands: Number) -> Any:
    """Applies a function as Python would to the numbers that the operands stand for."""
    if all(isinstance(x, int | float) for x in operands):
        return function(*operands)
    on_sizes, on_floats = _FUNCTIONS[function]
    if on_sizes is not None and all(isinstance(x, int | Expr) for x in operands):
        return resolved(on_sizes(*operands))
    if on_floats is None or (function is round and len(operands) > 1):
        raise UnsupportedError(f"`{name_of(function)}` is not supported on these numbers")
    return to_size(on_floats(*(tensor(x, "float64") for x in operands)))


for _function in _FUNCTIONS:
    converts.by_name[name_of(_function)] = lambda call, *operands: compute(call.node.target, *operands)
converts.by_name[name_of(torch.sym_sum)] = lambda call, *terms: sum(
    terms[0] if isinstance(terms[0], list | tuple) else terms
)

converts("sym_size.int")(lambda call, x, dim: x.shape[dim])
converts("sym_numel")(lambda call, x: size_of(x.shape))


@converts("_local_scalar_dense")
def _item(call: Call, x: Value) -> Any:
    return to_size(x, 0 if call.symbols.is_never_negative(call.node.meta.get("val")) else LEAST_INTEGER)


@converts("_assert_scalar _assert_async.msg _assert_async")
def _assert(call: Call, condition: Number, message: str = "an assertion failed") -> None:
    holds: Any = to_size(cast(condition, "bool")) if isinstance(condition, Value) else condition
    call.require(holds, message.replace("{", "(").replace("}", ")"))


@converts("sym_constrain_range sym_constrain_range_for_size")
def _constrain(call: Call, size: Size, least: int | None, greatest: int | None) -> None:
    if least is not None:
        call.require(size >= least, "a size is {}, but must be at least {}", size, least)
    if greatest is not None:
        call.require(size <= greatest, "a size is {}, but must be at most {}", size, greatest)


# Tracing has checked this, and an artifact takes no other types than those that were traced.
converts("_assert_tensor_metadata")(lambda call, *expected: None)
