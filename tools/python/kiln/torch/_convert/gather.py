"""Operators that read where data says. An index out of range ends the run with an error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kiln._objects import Size, Value
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import (
    along,
    at_least_vector,
    axis_of,
    broadcast,
    cast,
    flatten,
    full,
    narrow,
    permute,
    positions,
    read_size,
    reshape,
    size_of,
    true_positions,
    widen,
)

converts = Table()


def from_zero(indices: Value, extent: Size) -> Any:
    """For the operators to which a negative index is an error. Kiln's would count it from the end."""
    return R.in_range(cast(indices, "int64"), min=0, max=extent - 1, what="an index")


@converts("embedding")
def _embedding(call: Call, table: Value, indices: Value, padding: int, by_frequency: bool, sparse: bool) -> Any:
    rows = R.take(table, from_zero(indices, table.shape[0]), axis=0)
    if padding < 0 and not by_frequency:
        return rows
    # These change only the gradient.
    column = R.expand_dims(indices, -1)
    share = R.astype(R.not_equal(column, R.const(padding, indices.dtype)), rows.dtype)
    if by_frequency:
        share /= R.sum(R.astype(R.equal(column, R.flatten(indices)), rows.dtype), axis=-1, keepdims=True)
    return R.detach(rows, rows * share)


@converts("index_select")
def _index_select(call: Call, x: Value, dim: int, indices: Value) -> Any:
    rows, axis = at_least_vector(x), axis_of(dim, x)
    selected = R.take(rows, from_zero(at_least_vector(indices), rows.shape[axis]), axis=axis)
    return selected if x.ndim else reshape(selected, [])


@converts("gather")
def _gather(call: Call, x: Value, dim: int, indices: Value, sparse_grad: bool) -> Any:
    if 0 in indices.shape:
        return full(indices.shape, 0, x.dtype)
    x, axis = at_least_vector(x), axis_of(dim, x)
    return reshape(R.gather_elements(x, from_zero(at_least_vector(indices), x.shape[axis]), axis=axis), indices.shape)


def _coordinates(mask: Value) -> list[Any]:
    """For each axis, where along it the true elements lie."""
    places, coordinates = true_positions(flatten(cast(mask, "bool"))), []
    for axis, extent in enumerate(mask.shape):
        stride = size_of(mask.shape[axis + 1 :])
        quotient = places if stride == 1 else places / stride
        coordinates.append(quotient % extent if axis else quotient)
    return coordinates


@converts("nonzero")
def _nonzero(call: Call, x: Value) -> Any:
    return narrow(R.stack(_coordinates(at_least_vector(x)), axis=1), 1, 0, x.ndim)


@converts("masked_select")
def _masked_select(call: Call, x: Value, mask: Value) -> Any:
    x, mask = broadcast(x, mask)
    return R.take(flatten(x), true_positions(flatten(mask)), axis=0)


@dataclass(frozen=True)
class Subscript:
    """The tensors in `x[:, rows, :, columns]`."""

    axes: list[int]
    indices: list[Value]  # For each of the axes, and all of one shape.

    @classmethod
    def of(cls, call: Call, x: Value, given: Sequence[Value | None]) -> "Subscript":
        by_axis: list[Value | None] = []
        for index in given:
            if index is None or index.dtype not in ("bool", "uint8"):
                by_axis.append(index)
                continue
            for own, extent in zip(index.shape, x.shape[len(by_axis) :], strict=False):
                call.require(own == extent, "a mask of {} elements cannot index an axis of {}", own, extent)
            by_axis += _coordinates(index)
        axes = [axis for axis, index in enumerate(by_axis) if index is not None]
        return cls(axes, broadcast(*(cast(index, "int64") for index in by_axis if index is not None)))

    def indexed_first(self, x: Value) -> list[int]:
        return [*self.axes, *(axis for axis in range(x.ndim) if axis not in self.axes)]

    def result_order(self, rank: int) -> list[int]:
        """The indices' axes come first, unless the axes that they replace are neighbours: then they stand there."""
        own = self.indices[0].ndim
        before = self.axes[0] if self.axes[-1] - self.axes[0] < len(self.axes) else 0
        return [*range(own, own + before), *range(own), *range(own + before, rank)]

    def stacked(self) -> Any:
        return R.stack(self.indices, axis=-1)


@converts("index.Tensor _unsafe_index.Tensor")
def _index(call: Call, x: Value, indices: list[Value | None]) -> Any:
    subscript = Subscript.of(call, x, indices)
    if len(subscript.axes) == 1:
        return R.take(x, subscript.indices[0], axis=subscript.axes[0])
    gathered = R.gather_nd(permute(x, subscript.indexed_first(x)), subscript.stacked())
    return permute(gathered, subscript.result_order(gathered.ndim))


def _run_of_each(ends: Value, count: Size) -> Any:
    """For each of `count` positions, how many of the ascending `ends` it has reached."""
    return flatten(R.search_sorted(R.expand_dims(ends, 0), R.expand_dims(positions(count), 0)))


@converts("repeat_interleave.Tensor")
def _repeat_positions(call: Call, repeats: Value, total: Size | None) -> Any:
    counts = R.in_range(cast(repeats, "int64"), min=0, max=2**56, what="a number of repeats")
    found = read_size(R.sum(counts))
    if total is not None:
        call.require(found == total, "the repeats add up to {}, not to {}", found, total)
    return cast(_run_of_each(R.cumsum(counts, axis=0), found if total is None else total), call.dtype)


@converts("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    call: Call,
    table: Value,
    indices: Value,
    offsets: Value,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    has_last_offset: bool,
    padding: int,
) -> Any:
    is_mean, is_max = mode == 1, mode == 2
    rows = widen(_embedding(call, table, indices, -1, scale_grad_by_freq, sparse))
    if weights is not None:
        rows = rows * along(widen(weights), 0, 2)
    # One more bag takes the rows that belong to none.
    count = offsets.shape[0] - int(has_last_offset)
    starts = R.in_range(cast(offsets, "int64"), min=0, max=indices.shape[0], what="an offset")
    bags = R.in_range(_run_of_each(starts, indices.shape[0]) - 1, min=0, max=count, what="the bag of an index")
    bags = along(R.where(indices == padding, count, bags), 0, 2)
    start = full([count + 1, table.shape[1]], -float("inf") if is_max else 0, rows.dtype)
    totals = R.scatter_nd(start, bags, rows, merge="max" if is_max else "add")
    sizes = R.scatter_nd(full([count + 1, 1], 0, rows.dtype), bags, full(bags.shape, 1, rows.dtype), merge="add")
    totals = R.where(sizes == 0, 0, totals / sizes if is_mean else totals)
    return cast(narrow(totals, 0, 0, count), call.dtype), None, None, None
