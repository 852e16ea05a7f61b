"""Steps that converters of all families take."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from kiln._objects import Expr, Size, Value, writer
from kiln.errors import UnsupportedError
from kiln.script import R

# What PyTorch calls a Scalar. A float that only a run can tell is a float64 tensor of rank 0.
Number: TypeAlias = bool | int | float | Expr | Value
Formula: TypeAlias = Callable[..., Any]

_DTYPES = {
    getattr(torch, name): name
    for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64".split()
}


def require_supported(dtype: torch.dtype) -> None:
    if dtype not in _DTYPES:
        raise UnsupportedError(f"tensors of {dtype} are not supported")


def dtype_name(dtype: torch.dtype) -> str:
    require_supported(dtype)
    return _DTYPES[dtype]


def is_exactly(number: Number, value: float) -> bool:
    return isinstance(number, int | float) and number == value


def is_float(dtype: str) -> bool:
    return "float" in dtype


def working_type(dtype: str) -> str:
    """PyTorch computes 16-bit floats in float32, and does arithmetic on bools."""
    return {"float16": "float32", "bfloat16": "float32", "bool": "uint8"}.get(dtype, dtype)


def cast(x: Value, dtype: str) -> Any:
    if is_float(x.dtype) and dtype == "uint8":
        x = x.astype("int64")  # PyTorch wraps a negative float, where Kiln would saturate.
    return x if x.dtype == dtype else x.astype(dtype)


def widen(x: Value) -> Any:
    return cast(x, working_type(x.dtype))


def tensor(x: Number, dtype: str) -> Any:
    """A tensor or a number as a tensor of that type. An integer that does not fit wraps."""
    if isinstance(x, Value):
        return cast(x, dtype)
    if isinstance(x, Expr):
        return cast(R.full((), x, x.dtype), dtype)
    if not isinstance(x, int | float):
        raise UnsupportedError(f"the number {x} is not supported")
    exact = torch.tensor(x, dtype=torch.float64 if isinstance(x, float) else None, device="cpu")
    return R.const(exact.to(getattr(torch, dtype)))


def full(shape: Sequence[Size], value: Number, dtype: str) -> Any:
    return expand(tensor(value, dtype), shape)


def positions(count: Size) -> Any:
    return R.arange(count=count, dtype="int64")


def size_of(shape: Sequence[Size]) -> Any:
    extents: Sequence[Any] = shape
    return math.prod(extents)


def axis_of(dim: int, x: Value) -> int:
    """A tensor of rank 0 passes for a vector."""
    return dim % max(x.ndim, 1)


def replaced(shape: Sequence[Size], axis: int, *extents: Size) -> tuple[Size, ...]:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def reshape(x: Value, shape: Sequence[Size]) -> Any:
    # Only within `R.shape` does a 0 mean an empty axis.
    return x if x.shape == tuple(shape) else writer().evaluate("R.reshape(_0, R.shape(_1))", (x, shape))


def flatten(x: Value) -> Any:
    return reshape(x, [size_of(x.shape)])


def at_least_vector(x: Value) -> Any:
    return x if x.ndim else reshape(x, [1])


def along(vector: Value, axis: int, rank: int) -> Any:
    """So that it broadcasts along that axis of a tensor of that rank."""
    return reshape(vector, [*vector.shape, *[1] * (rank - axis - 1)])


def expand(x: Value, shape: Sequence[Size]) -> Any:
    return x if x.shape == tuple(shape) else R.broadcast_to(x, shape=shape)


def broadcast(*tensors: Value) -> list[Any]:
    joined = tensors[0]
    for other in tensors[1:]:
        joined = expand(joined, other.shape)
    return [expand(x, joined.shape) for x in tensors]


def permute(x: Value, axes: Sequence[int]) -> Any:
    return x if list(axes) == list(range(x.ndim)) else R.permute_dims(x, axes)


def inverse(permutation: Sequence[int]) -> list[int]:
    return sorted(range(len(permutation)), key=permutation.__getitem__)


def channels_last(x: Value) -> Any:
    return permute(x, [0, *range(2, x.ndim), 1])


def channels_first(x: Value) -> Any:
    return permute(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])


def narrow(x: Value, axis: int, begin: Size, extent: Size) -> Any:
    """A run of elements, which must lie within the axis."""
    if begin == 0 and extent == x.shape[axis]:
        return x
    starts = replaced([0] * x.ndim, axis, begin)
    return R.slice(x, begin=starts, extent=replaced(x.shape, axis, extent), step=[1] * x.ndim)


def read_size(x: Value, least: int = 0) -> Any:
    """The only element of a tensor of integers, as a size that each run reads. One below `least` is an error."""
    size = R.read_sizes(x, min=least)
    return size + least if least < 0 else size


def true_positions(mask: Value) -> Any:
    """Where a vector of bools is true."""
    return R.true_positions(mask, count=read_size(R.sum(cast(mask, "int64"))))
