"""Operators that copy elements to places that sizes alone decide. A view is a value like any other."""

from collections.abc import Sequence
from typing import Any

from kiln._objects import Expr, Size, Value
from kiln.errors import UnsupportedError
from kiln.script import R, T
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import (
    Number,
    along,
    at_least_vector,
    axis_of,
    cast,
    expand,
    flatten,
    full,
    is_exactly,
    narrow,
    permute,
    positions,
    replaced,
    reshape,
    size_of,
    tensor,
)
from kiln.torch._strides import memory_order

converts = Table()

converts("alias clone detach lift_fresh lift_fresh_copy")(lambda call, x, *options: x)
converts("copy")(lambda call, x, source, non_blocking: expand(cast(source, x.dtype), x.shape))
converts("permute permute_copy")(lambda call, x, dims: permute(x, [axis_of(dim, x) for dim in dims]))
converts("unsqueeze")(lambda call, x, dim: R.expand_dims(x, dim))
converts("flip")(lambda call, x, dims: R.flip(x, dims) if x.ndim and dims else x)
converts("repeat")(lambda call, x, repeats: R.tile(x, repeats) if repeats else x)


@converts("view view_copy _unsafe_view")
def _view(call: Call, x: Value, shape: list[Size]) -> Any:
    # PyTorch has worked out a -1 with all that it knows of the sizes.
    traced = [
        known if extent == -1 and known is not None else extent for extent, known in zip(shape, call.shape, strict=True)
    ]
    return reshape(x, traced)


@converts("expand")
def _expand(call: Call, x: Value, shape: list[Size], implicit: bool) -> Any:
    return expand(x, [x.shape[axis - len(shape)] if extent == -1 else extent for axis, extent in enumerate(shape)])


@converts("squeeze squeeze.dim squeeze.dims")
def _squeeze(call: Call, x: Value, dims: int | list[int] | None = None) -> Any:
    listed = range(x.ndim) if dims is None else [dims] if isinstance(dims, int) else dims
    axes = {axis_of(dim, x) for dim in listed}
    for axis, extent in enumerate(x.shape):
        if axis in axes and isinstance(extent, Expr):
            call.require(extent != 1, f"`squeeze` would drop axis {axis}, which it kept when it was traced")
    return reshape(x, [extent for axis, extent in enumerate(x.shape) if axis not in axes or extent != 1])


def from_start(call: Call, index: Size, extent: Size) -> Any:
    """An index that may count from the end."""
    return call.builder.simplify(T.Select(index < 0, index + extent, index))


@converts("select.int")
def _select(call: Call, x: Value, dim: int, index: Size) -> Any:
    axis = axis_of(dim, x)
    return reshape(narrow(x, axis, from_start(call, index, x.shape[axis]), 1), replaced(x.shape, axis))


def slice_bounds(call: Call, extent: Size, start: Size | None, end: Size | None) -> tuple[Any, Any]:
    """Where `start:end` begins and ends within an axis."""

    def within(index: Size) -> Any:
        if isinstance(index, int) and abs(index) >= 2**56:  # No axis is as long.
            return extent if index > 0 else 0
        return call.builder.simplify(T.min(T.max(from_start(call, index, extent), 0), extent))

    begin = 0 if start is None else within(start)
    return begin, call.builder.simplify(T.max(extent if end is None else within(end), begin))


@converts("slice.Tensor")
def _slice(call: Call, x: Value, dim: int, start: Size | None, end: Size | None, step: Size) -> Any:
    axis = axis_of(dim, x)
    begin, stop = slice_bounds(call, x.shape[axis], start, end)
    count = call.builder.simplify((stop - begin + step - 1) // step)
    if step == 1 or count in (0, 1):
        return narrow(x, axis, begin, count)
    starts, steps = replaced([0] * x.ndim, axis, begin), replaced([1] * x.ndim, axis, step)
    return R.slice(x, begin=starts, extent=replaced(x.shape, axis, count), step=steps)


@converts("split_with_sizes")
def _split(call: Call, x: Value, extents: list[Size], dim: int) -> Any:
    axis, parts = axis_of(dim, x), []
    begin: Any = 0
    for extent in extents:
        parts.append(narrow(x, axis, begin, extent))
        begin = call.builder.simplify(begin + extent)
    call.require(begin == x.shape[axis], "parts of {} elements in all cannot split an axis of {}", begin, x.shape[axis])
    return parts


@converts("cat")
def _concatenate(call: Call, parts: list[Value], dim: int) -> Any:
    # An empty vector may stand among tensors of any rank.
    kept = [cast(part, call.dtype) for part in parts if part.shape != (0,)]
    return R.concat(kept, axis=dim) if kept else full([0], 0, call.dtype)


def _pad(x: Value, widths: Sequence[Size], mode: str, *value: Value) -> Any:
    """The widths are pairs, from the last axis backward."""
    untouched = [0] * (x.ndim - len(widths) // 2)
    return R.pad(x, *value, before=[*untouched, *widths[-2::-2]], after=[*untouched, *widths[::-2]], mode=mode)


@converts("constant_pad_nd")
def _pad_with_constant(call: Call, x: Value, widths: list[Size], value: Number) -> Any:
    return _pad(x, widths, "constant", *([] if is_exactly(value, 0) else [tensor(value, x.dtype)]))


def _extends(operators: str, mode: str) -> None:
    @converts(operators)
    def convert(call: Call, x: Value, widths: list[Size]) -> Any:
        # PyTorch crops after it has padded, and Kiln before.
        padded = _pad(x, [T.max(width, 0) for width in widths], mode)
        crops = [call.builder.simplify(T.min(width, 0)) for width in widths]
        return padded if all(crop == 0 for crop in crops) else _pad(padded, crops, "constant")


_extends("reflection_pad1d reflection_pad2d reflection_pad3d", "reflect")
_extends("replication_pad1d replication_pad2d replication_pad3d", "edge")


@converts("unfold")
def _unfold(call: Call, x: Value, dim: int, size: int, step: int) -> Any:
    if x.ndim == 0:
        return narrow(at_least_vector(x), 0, 0, size)
    axis = axis_of(dim, x)
    starts = positions((x.shape[axis] - size) // step + 1) * step
    windows = R.take(x, along(starts, 0, 2) + positions(size), axis=axis)
    return permute(windows, [*(other for other in range(windows.ndim) if other != axis + 1), axis + 1])


def diagonal_positions(call: Call, x: Value, offset: int, dim1: int, dim2: int) -> tuple[list[int], Any, Any]:
    """An order of the axes that puts the two last, `x` with those merged, and where in them the diagonal lies."""
    pair = [axis_of(dim1, x), axis_of(dim2, x)]
    order = [*(axis for axis in range(x.ndim) if axis not in pair), *pair]
    *others, rows, columns = (x.shape[axis] for axis in order)
    row, column = max(-offset, 0), max(offset, 0)
    count = call.builder.simplify(T.max(T.min(rows - row, columns - column), 0))
    places = R.arange(start=columns * row + column, step=columns + 1, count=count, dtype="int64")
    return order, reshape(permute(x, order), [*others, rows * columns]), places


@converts("diagonal")
def _diagonal(call: Call, x: Value, offset: int, dim1: int, dim2: int) -> Any:
    _, merged, places = diagonal_positions(call, x, offset, dim1, dim2)
    return R.take(merged, places, axis=-1)


@converts("as_strided as_strided_copy")
def _as_strided(call: Call, x: Value, shape: list[Size], strides: list[Size], offset: Size | None) -> Any:
    """It addresses memory, so `x` must have been traced as dense, and only its own elements can be reached."""
    example = call.examples[0]
    order, own_offset = memory_order(example), call.symbols.translate(example.storage_offset())
    if order is None or own_offset is None:
        raise UnsupportedError("its input has gaps or overlaps in memory")
    first: Any = 0 if offset is None else offset - own_offset
    places, last = tensor(first, "int64"), first
    for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
        places = places + along(positions(extent) * stride, axis, len(shape))
        last = last + (extent - 1) * stride
    is_within = (size_of(shape) == 0) | ((first >= 0) & (last < size_of(x.shape)))
    call.require(is_within, "`as_strided` reaches beyond the elements of its input")
    return R.take(flatten(permute(x, order)), places, axis=0)
