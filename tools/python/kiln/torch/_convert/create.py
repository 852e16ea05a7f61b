"""Tensors from numbers."""

import math
from typing import Any

from kiln._objects import Expr, Size, Value
from kiln.errors import UnsupportedError
from kiln.script import R, T
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import Number, cast, full, is_float, positions, read_size, tensor

converts = Table()

converts("scalar_tensor")(lambda call, value, *options: tensor(value, call.dtype))
converts("full")(lambda call, shape, value, *options: full(shape, value, call.dtype))
converts("full_like fill.Scalar fill.Tensor")(lambda call, x, value, *options: full(x.shape, value, call.dtype))


@converts("empty.memory_format empty_strided empty_permuted")
def _empty(call: Call, shape: list[Size], *options: object) -> Any:
    return full(shape, 0, call.dtype)


def _count_steps(call: Call, start: Any, end: Any, step: Any) -> Any:
    if all(isinstance(it, int | Expr) for it in (start, end, step)):
        if not isinstance(step, int):
            call.require(step > 0, "a range's step of {} is not supported: it must be positive or constant", step)
        elif step < 0:
            start, end, step = end, start, -step
        return call.builder.simplify(T.max((end - start + step - 1) // step, 0))
    if all(isinstance(it, int | float) for it in (start, end, step)):
        return math.ceil((end - start) / step)
    start, end, step = (tensor(it, "float64") for it in (start, end, step))
    return read_size(cast(R.ceil((end - start) / step), "int64"))


@converts("arange.start_step")
def _range(call: Call, start: Number, end: Number, step: Number, *options: object) -> Any:
    is_whole = not any(isinstance(it, float | Value) for it in (start, end, step))
    may_have_fraction = any(isinstance(it, Value) or (isinstance(it, float) and it % 1) for it in (start, step))
    if may_have_fraction and not is_float(call.dtype):
        raise UnsupportedError("a range of integers cannot start at or step by a fraction")
    count = call.shape[0] if isinstance(call.shape[0], int) else _count_steps(call, start, end, step)
    if is_whole:
        return cast(R.arange(start=start, step=step, count=count, dtype="int64"), call.dtype)
    return cast(cast(positions(count), "float64") * tensor(step, "float64") + tensor(start, "float64"), call.dtype)


@converts("tril triu")
def _triangle(call: Call, x: Value, diagonal: Size) -> Any:
    return getattr(R, call.node.target.overloadpacket.__name__)(x, diagonal)
