"""Operators that give a tensor with some of its elements replaced."""

import math
from typing import Any

import torch

from kiln._objects import Size, Value
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.gather import Subscript, from_zero
from kiln.torch._convert.movement import diagonal_positions, from_start, slice_bounds
from kiln.torch._convert.tensors import (
    Number,
    along,
    at_least_vector,
    axis_of,
    broadcast,
    cast,
    expand,
    flatten,
    full,
    inverse,
    is_float,
    narrow,
    permute,
    replaced,
    reshape,
    size_of,
    tensor,
    widen,
)

converts = Table()


def _summable(x: Value) -> Any:
    """Any number of bools may meet in one element."""
    return cast(x, "int64") if x.dtype == "bool" else widen(x)


def _scatter(x: Value, dim: int, indices: Value, source: Number, merge: str = "replace") -> Any:
    if 0 in indices.shape:
        return x
    rows, axis = at_least_vector(x), axis_of(dim, x)
    indices = from_zero(at_least_vector(indices), rows.shape[axis])
    updates = tensor(source, x.dtype)
    for own, extent in enumerate(indices.shape[: updates.ndim]):
        updates = narrow(updates, own, 0, extent)
    if merge != "replace":
        rows, updates = _summable(rows), _summable(updates)
    merged = R.scatter_elements(rows, indices, expand(updates, indices.shape), axis=axis, merge=merge)
    return cast(reshape(merged, x.shape), x.dtype)


converts("scatter.src scatter.value scatter.reduce scatter.value_reduce")(lambda call, *given: _scatter(*given))
converts("scatter_add")(lambda call, x, dim, indices, source: _scatter(x, dim, indices, source, "add"))


def _identity(merge: str, dtype: str) -> Any:
    if merge in ("add", "multiply"):
        return int(merge == "multiply")
    if is_float(dtype):
        return math.inf if merge == "min" else -math.inf
    if dtype == "bool":
        return merge == "min"
    limits = torch.iinfo(getattr(torch, dtype))
    return limits.max if merge == "min" else limits.min


@converts("scatter_reduce.two")
def _scatter_reduce(call: Call, x: Value, dim: int, indices: Value, source: Value, how: str, has_self: bool) -> Any:
    merge = {"sum": "add", "mean": "add", "prod": "multiply", "amax": "max", "amin": "min"}[how]
    start = x if has_self else _scatter(x, dim, indices, _identity(merge, x.dtype))
    merged = _scatter(start, dim, indices, source, merge)
    if how != "mean":
        return merged
    counts = R.maximum(_scatter(full(x.shape, int(has_self), "int64"), dim, indices, 1, "add"), 1)
    if is_float(x.dtype):
        return merged / cast(counts, x.dtype)
    return cast(R.floor_divide(cast(merged, "int64"), counts), x.dtype)


@converts("index_put _unsafe_index_put")
def _index_put(call: Call, x: Value, indices: list[Value | None], values: Value, accumulates: bool) -> Any:
    values = cast(values, x.dtype)
    mask = indices[0] if len(indices) == 1 else None
    if mask is not None and mask.dtype == "bool" and size_of(values.shape) == 1 and not accumulates:
        return R.where(reshape(mask, [*mask.shape, *[1] * (x.ndim - mask.ndim)]), reshape(values, []), x)
    rows = at_least_vector(x)
    subscript = Subscript.of(call, rows, indices)
    order = subscript.indexed_first(rows)
    target = permute(rows, order)
    shape = [*subscript.indices[0].shape, *target.shape[len(subscript.axes) :]]
    as_written = subscript.result_order(len(shape))
    values = reshape(values, values.shape[max(values.ndim - len(shape), 0) :])
    updates = permute(expand(values, [shape[axis] for axis in as_written]), inverse(as_written))
    if accumulates:
        target, updates = _summable(target), _summable(updates)
    written = R.scatter_nd(target, subscript.stacked(), updates, merge="add" if accumulates else "replace")
    return cast(reshape(permute(written, inverse(order)), x.shape), x.dtype)


@converts("masked_scatter")
def _masked_scatter(call: Call, x: Value, mask: Value, source: Value) -> Any:
    x, mask = broadcast(x, mask)
    # The elements that stay read one that stands before the source's.
    places = R.where(flatten(mask), R.cumsum(cast(flatten(mask), "int64"), axis=0), 0)
    taken = R.take(R.concat([full([1], 0, x.dtype), flatten(source)]), places, axis=0)
    return R.where(mask, reshape(taken, x.shape), x)


def _with_run(x: Value, axis: int, begin: Size, run: Value) -> Any:
    end = begin + run.shape[axis]
    parts = [narrow(x, axis, 0, begin), cast(run, x.dtype), narrow(x, axis, end, x.shape[axis] - end)]
    filled = [part for part in parts if part.shape[axis] != 0]
    return reshape(R.concat(filled, axis=axis), x.shape) if filled else x


def _with_places(x: Value, axis: int, places: Value, source: Value) -> Any:
    return R.scatter_elements(x, expand(along(places, axis, x.ndim), source.shape), cast(source, x.dtype), axis=axis)


@converts("slice_scatter")
def _slice_scatter(
    call: Call, x: Value, source: Value, dim: int, start: Size | None, end: Size | None, step: Size
) -> Any:
    axis = axis_of(dim, x)
    begin, _ = slice_bounds(call, x.shape[axis], start, end)
    if step == 1:
        return _with_run(x, axis, begin, source)
    return _with_places(x, axis, R.arange(start=begin, step=step, count=source.shape[axis], dtype="int64"), source)


@converts("select_scatter")
def _select_scatter(call: Call, x: Value, source: Value, dim: int, index: Size) -> Any:
    axis = axis_of(dim, x)
    return _with_run(x, axis, from_start(call, index, x.shape[axis]), reshape(source, replaced(x.shape, axis, 1)))


@converts("diagonal_scatter")
def _diagonal_scatter(call: Call, x: Value, source: Value, offset: int, dim1: int, dim2: int) -> Any:
    order, merged, places = diagonal_positions(call, x, offset, dim1, dim2)
    written = _with_places(merged, merged.ndim - 1, places, source)
    return permute(reshape(written, [x.shape[axis] for axis in order]), inverse(order))
