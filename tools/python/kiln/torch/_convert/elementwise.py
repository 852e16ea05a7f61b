"""Arithmetic, comparisons and logic, with PyTorch's type promotion."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from kiln import te
from kiln._objects import Value
from kiln.errors import UnsupportedError
from kiln.script import R, T
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import (
    Formula,
    Number,
    broadcast,
    cast,
    dtype_name,
    is_exactly,
    is_float,
    tensor,
    widen,
    working_type,
)

converts = Table()


def _operand(x: Number, dtype: str) -> Any:
    """Rounded to `dtype`, and then in its working type."""
    return widen(tensor(x, dtype))


def apply(call: Call, formula: Formula, *operands: Number) -> Any:
    """Promotes the operands to the result's type."""
    return cast(formula(*(_operand(x, call.dtype) for x in operands)), call.dtype)


def _scale(call: Call, formula: Formula, x: Number, factor: Number) -> Any:
    """For products and quotients, whose second operand PyTorch does not round if it is a number or has rank 0."""
    is_exact = is_float(call.dtype) and not (isinstance(factor, Value) and factor.ndim > 0)
    second = _operand(factor, working_type(call.dtype) if is_exact else call.dtype)
    return cast(formula(_operand(x, call.dtype), second), call.dtype)


def common_type(a: Any, b: Any) -> str:
    """Of two traced tensors or numbers."""

    def stand_in(x: Any) -> Any:
        if isinstance(x, torch.Tensor):
            return torch.empty([1] * min(x.ndim, 1), dtype=x.dtype, device="meta")
        return {torch.SymBool: True, torch.SymInt: 1, torch.SymFloat: 1.0}.get(type(x), x)

    return dtype_name(torch.result_type(stand_in(a), stand_in(b)))


def _promotes(operators: str, formula: Formula) -> None:
    converts(operators)(lambda call, *operands: apply(call, formula, *operands))


def _sign(x: Value) -> Any:
    return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)  # So NaN gives 0.


def _floor_divide(a: Value, b: Value) -> Any:
    if not is_float(a.dtype):
        return R.floor_divide(a, b)
    # As in Python, 1 // 0.1 is 9, though the quotient rounds to 10.
    remainder = R.mod(a, b)
    is_short = (remainder != 0) & ((b < 0) != (remainder < 0))
    quotient = (a - remainder) / b - cast(is_short, a.dtype)
    whole = R.floor(quotient)
    return R.where(b == 0, a / b, whole + cast(quotient - whole > 0.5, a.dtype))


def _hypot(a: Value, b: Value) -> Any:
    large, small = R.maximum(R.abs(a), R.abs(b)), R.minimum(R.abs(a), R.abs(b))
    length = R.where(large == 0, large, large * R.sqrt(1 + R.square(small / large)))
    return R.where(R.isinf(a) | R.isinf(b), float("inf"), length)


def _ignoring_nan(choose: Formula) -> Formula:
    return lambda a, b: R.where(R.isnan(a), b, R.where(R.isnan(b), a, choose(a, b)))


for _name in "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log reciprocal".split():
    _promotes(_name, getattr(R, _name))
for _name in "maximum minimum round rsqrt sigmoid sin sinh sqrt tan tanh trunc".split():
    _promotes(_name, getattr(R, _name))
_promotes("neg", R.negative)
_promotes("sign", _sign)
converts("mul.Tensor mul.Scalar")(lambda call, x, y: _scale(call, R.multiply, x, y))
converts("div.Tensor div.Scalar true_divide.Tensor")(lambda call, x, y: _scale(call, R.divide, x, y))
converts("floor_divide floor_divide.Scalar")(lambda call, x, y: _scale(call, _floor_divide, x, y))
_promotes("fmod.Tensor fmod.Scalar", R.mod)
_promotes("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", R.floor_mod)
_promotes("pow.Tensor_Tensor pow.Scalar", R.power)
_promotes("hypot", _hypot)
_promotes("fmax", _ignoring_nan(R.maximum))
_promotes("fmin", _ignoring_nan(R.minimum))
for _name in ("left", "right"):
    _spellings = "bitwise_{0}_shift.Tensor bitwise_{0}_shift.Tensor_Scalar __{1}shift__.Tensor __{1}shift__.Scalar"
    _promotes(_spellings.format(_name, _name[0]), getattr(R, f"{_name}_shift"))


def _in_kernel(call: Call, name: str, *operands: Value) -> Any:
    """Applies a scalar function that no graph operator has."""

    def expression(*inputs: te.Tensor) -> te.Tensor:
        return te.compute(inputs[0].shape, lambda *index: getattr(T, name)(*(x[index] for x in inputs)))

    return call.builder.emit_te(expression, *broadcast(*operands), name=name)


# A kernel has no gradient, so these stand in for it.
_SAME_SLOPE: dict[str, Callable[..., Any]] = {
    "atan2": lambda y, x: (R.detach(x) * y - R.detach(y) * x) / R.detach(x * x + y * y),
    "copysign": lambda x, sign: R.abs(x) * R.detach(R.sign(sign) + R.astype(R.equal(sign, sign * 0), sign.dtype)),
    "exp2": lambda x: R.exp(x * math.log(2)),
    "log1p": lambda x: R.log(x + 1),
    "log2": lambda x: R.log(x) / math.log(2),
    "log10": lambda x: R.log(x) / math.log(10),
}


@converts("atan2 copysign.Tensor copysign.Scalar exp2 log1p log2 log10")
def _scalar_function(call: Call, *operands: Number) -> Any:
    name = call.node.target.overloadpacket.__name__

    def compute(*inputs: Value) -> Any:
        result = _in_kernel(call, name, *inputs)
        return R.detach(result, _SAME_SLOPE[name](*inputs))

    return apply(call, compute, *operands)


def scaled(x: Value, factor: Number) -> Any:
    return x if is_exactly(factor, 1) else x * tensor(factor, x.dtype)


@converts("add.Tensor add.Scalar")
def _add(call: Call, x: Number, y: Number, alpha: Number) -> Any:
    return apply(call, lambda a, b: a + scaled(b, alpha), x, y)


@converts("sub.Tensor sub.Scalar")
def _subtract(call: Call, x: Number, y: Number, alpha: Number) -> Any:
    return apply(call, lambda a, b: a - scaled(b, alpha), x, y)


@converts("div.Tensor_mode div.Scalar_mode")
def _divide(call: Call, x: Number, y: Number, rounding: str | None) -> Any:
    formulas: dict[str | None, Formula] = {None: R.divide, "floor": _floor_divide, "trunc": lambda a, b: R.trunc(a / b)}
    return _scale(call, formulas[rounding], x, y)


@converts("pow.Tensor_Scalar")
def _power(call: Call, x: Value, exponent: Number) -> Any:
    # PyTorch takes these paths too, which differ from `pow` at -inf and -0.
    shortcuts = {2: R.square, 0.5: R.sqrt, -0.5: R.rsqrt}
    if isinstance(exponent, int | float) and exponent in shortcuts:
        return apply(call, shortcuts[exponent], x)
    return apply(call, R.power, x, exponent)


@converts("round.decimals")
def _round_to_decimals(call: Call, x: Value, decimals: int) -> Any:
    unit = 10.0 ** abs(decimals)
    return apply(call, lambda a: R.round(a * unit) / unit if decimals >= 0 else R.round(a / unit) * unit, x)


@converts("clamp clamp.Tensor hardtanh")
def _clamp(call: Call, x: Value, least: Number | None, greatest: Number | None) -> Any:
    y = _operand(x, call.dtype)
    for bound, limit in ((least, R.maximum), (greatest, R.minimum)):
        if isinstance(bound, int | float) and "int" in call.dtype:
            limits = torch.iinfo(getattr(torch, call.dtype))
            bound = min(max(bound, limits.min), limits.max)
        if bound is not None:
            y = limit(y, _operand(bound, call.dtype))
    return cast(y, call.dtype)


def _compares(name: str, formula: Formula) -> None:
    @converts(f"{name}.Tensor {name}.Scalar")
    def convert(call: Call, a: Number, b: Number) -> Any:
        dtype = common_type(*call.examples)
        return formula(_operand(a, dtype), _operand(b, dtype))


_compares("eq", R.equal)
_compares("ne", R.not_equal)
_compares("lt", R.less)
_compares("le", R.less_equal)
_compares("gt", R.greater)
_compares("ge", R.greater_equal)


def _combines_bits(name: str, formula: Formula) -> None:
    @converts(f"bitwise_{name}.Tensor bitwise_{name}.Scalar bitwise_{name}.Scalar_Tensor logical_{name}")
    def convert(call: Call, a: Number, b: Number) -> Any:
        return formula(tensor(a, call.dtype), tensor(b, call.dtype))


_combines_bits("and", operator.and_)
_combines_bits("or", operator.or_)
_combines_bits("xor", operator.xor)

converts("bitwise_not logical_not")(lambda call, x: ~cast(x, call.dtype))
converts("isnan")(lambda call, x: R.isnan(x))
converts("isinf")(lambda call, x: R.isinf(x))


@converts("signbit")
def _sign_bit(call: Call, x: Value) -> Any:
    wide = widen(x)
    return (R.bitcast(wide, dtype=wide.dtype.replace("float", "int")) if is_float(x.dtype) else wide) < 0


@converts("where.self")
def _where(call: Call, condition: Value, if_true: Value, if_false: Value) -> Any:
    return R.where(cast(condition, "bool"), cast(if_true, call.dtype), cast(if_false, call.dtype))


@converts("masked_fill.Scalar masked_fill.Tensor")
def _masked_fill(call: Call, x: Value, mask: Value, value: Number) -> Any:
    return R.where(mask, tensor(value, x.dtype), x)


@converts("_to_copy")
@converts("convert_element_type", namespace="prims")
def _convert_type(call: Call, x: Value, *options: object) -> Any:
    return cast(x, call.dtype)


@converts("view.dtype")
def _reinterpret(call: Call, x: Value, dtype: torch.dtype) -> Any:
    if dtype.itemsize != call.examples[0].dtype.itemsize:
        raise UnsupportedError("the two element types differ in size")
    return R.bitcast(x, dtype=call.dtype)
