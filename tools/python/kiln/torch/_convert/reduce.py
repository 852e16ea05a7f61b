"""Reductions, running totals and sorting."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from kiln._objects import Size, Value
from kiln.errors import UnsupportedError
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.elementwise import common_type
from kiln.torch._convert.tensors import (
    Number,
    at_least_vector,
    axis_of,
    cast,
    flatten,
    is_float,
    reshape,
    size_of,
    tensor,
    widen,
    working_type,
)

converts = Table()

Dims = int | Sequence[int] | None


def _axes(x: Value, dims: Dims) -> list[int]:
    """To most reductions an empty list means all."""
    listed = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted(axis_of(dim, x) for dim in listed) if x.ndim else []


def _reduces(operators: str, reduction: Callable[..., Any], whole: str = "") -> None:
    @converts(operators)
    def convert(call: Call, x: Value, dims: Dims, keep: bool, dtype: object = None) -> Any:
        return cast(reduction(widen(cast(x, call.dtype)), _axes(x, dims), keep), call.dtype)

    converts(whole)(lambda call, x, dtype=None: convert(call, x, None, False))


_reduces("sum.dim_IntList", R.sum, whole="sum")
_reduces("mean.dim", R.mean, whole="mean")
_reduces("prod.dim_int", R.prod, whole="prod")
_reduces("amax", R.max, whole="max")
_reduces("amin", R.min, whole="min")


def _tests(name: str, reduction: Callable[..., Any]) -> None:
    @converts(f"{name} {name}.dim {name}.dims")
    def convert(call: Call, x: Value, dims: Dims = None, keep: bool = False) -> Any:
        axes = [] if dims == [] else _axes(x, dims)
        return cast(reduction(cast(x, "bool"), axes, keep), call.dtype)


_tests("any", R.max)
_tests("all", R.min)


def _locates(name: str) -> None:
    @converts(f"arg{name}")
    def position(call: Call, x: Value, dim: int | None, keep: bool) -> Any:
        return getattr(R, f"arg{name}")(widen(x), axis=dim if x.ndim else None, keepdims=keep)

    @converts(f"{name}.dim")
    def with_position(call: Call, x: Value, dim: int, keep: bool) -> Any:
        return getattr(R, name)(x, _axes(x, dim), keep), position(call, x, dim, keep)


_locates("max")
_locates("min")


@converts("var.correction")
def _variance(call: Call, x: Value, dims: Dims, correction: Number | None, keep: bool) -> Any:
    wide, axes = widen(x), _axes(x, dims)
    squares = R.sum(R.square(wide - R.mean(wide, axes, True)), axes, keep)
    count = tensor(size_of([x.shape[axis] for axis in axes]), wide.dtype)
    freedom = R.maximum(count - tensor(1 if correction is None else correction, wide.dtype), 0)
    return cast(squares / freedom, call.dtype)


@converts("var_mean.correction")
def _variance_and_mean(call: Call, x: Value, dims: Dims, correction: Number | None, keep: bool) -> Any:
    return _variance(call, x, dims, correction, keep), R.mean(x, _axes(x, dims), keep)


def vector_norm(x: Value, order: float, axes: Sequence[int], keep: bool) -> Any:
    if order == 0:
        return R.sum((x != 0).astype(x.dtype), axes, keep)
    if math.isinf(order):
        return R.maximum(R.max(R.abs(x), axes, keep), 0) if order > 0 else R.min(R.abs(x), axes, keep)
    if order == 1:
        return R.sum(R.abs(x), axes, keep)
    if order == 2:
        return R.sqrt(R.sum(x * x, axes, keep))
    return R.sum(R.abs(x) ** order, axes, keep) ** (1 / order)


@converts("linalg_vector_norm")
def _norm(call: Call, x: Value, order: float, dims: Dims, keep: bool, dtype: object) -> Any:
    return cast(vector_norm(cast(x, working_type(call.dtype)), order, _axes(x, dims), keep), call.dtype)


def _accumulates(name: str) -> None:
    @converts(name)
    def convert(call: Call, x: Value, dim: int, dtype: object) -> Any:
        # As in PyTorch, float32 accumulates in float64.
        terms = cast(cast(x, call.dtype), "float64" if call.dtype == "float32" else working_type(call.dtype))
        return cast(reshape(getattr(R, name)(at_least_vector(terms), axis=axis_of(dim, x)), x.shape), call.dtype)


_accumulates("cumsum")
_accumulates("cumprod")


@converts("topk")
def _top(call: Call, x: Value, count: Size, dim: int, is_descending: bool, is_sorted: bool = True) -> Any:
    if x.ndim == 0:
        return x, tensor(0, "int64")
    axis = axis_of(dim, x)
    order = R.arg_sort(widen(x), axis=axis, count=count, descending=is_descending)
    return R.gather_elements(x, order, axis=axis), order


@converts("sort")
def _sort(call: Call, x: Value, dim: int, is_descending: bool) -> Any:
    return _top(call, x, x.shape[dim] if x.ndim else 1, dim, is_descending)


converts("sort.stable")(lambda call, x, is_stable, dim, is_descending: _sort(call, x, dim, is_descending))


def _search(call: Call, table: Value, x: Value, *, from_right: bool) -> Any:
    rows = size_of(table.shape[:-1])
    table = reshape(table, [rows, table.shape[-1]])
    values = reshape(x, [rows, x.shape[-1]]) if rows != 1 else reshape(flatten(x), [1, size_of(x.shape)])
    # Kiln counts the elements that are at most a value. Those below it are the rest of the mirrored search.
    if from_right:
        counts = R.search_sorted(table, values)
    elif is_float(table.dtype):
        counts = table.shape[1] - R.search_sorted(-R.flip(table, 1), -values)
    else:
        counts = table.shape[1] - R.search_sorted(~R.flip(table, 1), ~values)
    return cast(reshape(R.where(R.isnan(values), table.shape[1], counts), x.shape), call.dtype)


@converts("searchsorted.Tensor searchsorted.Scalar")
def _search_sorted(
    call: Call, table: Value, x: Number, as_int32: bool, right: bool, side: str | None, sorter: Value | None
) -> Any:
    if sorter is not None:
        raise UnsupportedError("`sorter` is not supported")
    dtype = common_type(*call.examples[:2])
    return _search(call, widen(cast(table, dtype)), widen(tensor(x, dtype)), from_right=right or side == "right")


@converts("bucketize.Tensor bucketize.Scalar")
def _bucketize(call: Call, x: Number, table: Value, as_int32: bool, right: bool) -> Any:
    return _search_sorted(call, table, x, as_int32, right, None, None)
