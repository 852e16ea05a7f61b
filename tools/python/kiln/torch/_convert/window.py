"""Convolution and pooling. Kiln's have their channels last, and a pass cancels the transposes between them."""

from collections.abc import Callable, Sequence
from typing import Any

from kiln._objects import Size, Value
from kiln.errors import UnsupportedError
from kiln.script import R, T
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import (
    along,
    cast,
    channels_first,
    channels_last,
    expand,
    is_float,
    positions,
    reshape,
    size_of,
    tensor,
    widen,
)

converts = Table()


def _per_axis(values: Size | Sequence[Size], rank: int) -> list[Any]:
    listed = list(values) if isinstance(values, Sequence) else [values]
    return listed * rank if len(listed) == 1 else listed


def _window(rank: int, strides: Sequence[Size], padding: Sequence[Size], dilations: Sequence[Size]) -> dict[str, Any]:
    given = {"strides": strides, "dilations": dilations, "pad_before": padding, "pad_after": padding}
    return {name: _per_axis(values, rank) for name, values in given.items()}


@converts("convolution")
def _convolution(
    call: Call,
    x: Value,
    weight: Value,
    bias: Value | None,
    strides: list[Size],
    padding: list[Size],
    dilations: list[Size],
    is_transposed: bool,
    output_padding: list[Size],
    groups: int,
) -> Any:
    window = _window(x.ndim - 2, strides, padding, dilations)
    if is_transposed:
        extras = _per_axis(output_padding, x.ndim - 2)
        window["pad_after"] = [pad - extra for pad, extra in zip(window["pad_after"], extras, strict=True)]
    convolve = R.nn.conv_transpose if is_transposed else R.nn.conv
    y = convolve(channels_last(widen(x)), widen(weight), groups=groups, **window)
    return channels_first(cast(y if bias is None else y + widen(bias), call.dtype))


def _pool(pool: Callable[..., Any], x: Value, rank: int, **attributes: Any) -> Any:
    """The batch axis may be missing."""
    is_batch = x.ndim == rank + 2
    y = channels_first(pool(channels_last(x if is_batch else R.expand_dims(x, 0)), **attributes))
    return y if is_batch else reshape(y, y.shape[1:])


def _adaptive_windows(x: Value, shape: Sequence[Size]) -> tuple[Any, Any, Any]:
    """The elements of each window along a last axis, their places in the image, and which of them are not filler."""
    rank = len(shape)
    places, is_real = tensor(0, "int64"), tensor(True, "bool")
    for axis, (extent, count) in enumerate(zip(x.shape[-rank:], shape, strict=True)):
        outputs = along(positions(count), axis, 2 * rank)
        taps = along(positions((extent + count - 1) // T.max(count, 1) + 1), rank + axis, 2 * rank)
        place, end = outputs * extent / count + taps, ((outputs + 1) * extent + (count - 1)) / count
        places, is_real = places * extent + R.minimum(place, end - 1), is_real & (place < end)
    merged = [*shape, size_of(places.shape[rank:])]
    places, is_real = reshape(places, merged), reshape(is_real, merged)
    image = reshape(x, [*x.shape[:-rank], size_of(x.shape[-rank:])])
    return R.take(image, places, axis=-1), places, is_real


def _add_pools(rank: int) -> None:
    @converts(f"max_pool{rank}d_with_indices")
    def max_pool(
        call: Call,
        x: Value,
        kernel: list[int],
        strides: list[int],
        padding: list[int],
        dilations: list[int],
        ceils: bool,
    ) -> Any:
        window = _window(rank, strides or kernel, padding, dilations)
        window |= {"kernel": _per_axis(kernel, rank), "ceil_mode": ceils}
        return _pool(R.nn.max_pool, x, rank, **window), _pool(R.nn.arg_max_pool, x, rank, **window)

    @converts(f"avg_pool{rank}d")
    def average_pool(
        call: Call,
        x: Value,
        kernel: list[int],
        strides: list[int],
        padding: list[int],
        ceils: bool,
        counts_padding: bool,
        divisor: int | None,
    ) -> Any:
        if not is_float(x.dtype):
            raise UnsupportedError("only floats can be averaged")
        window = _window(rank, strides or kernel, padding, [1])
        window |= {"kernel": _per_axis(kernel, rank), "ceil_mode": ceils}
        if divisor is None:
            return _pool(R.nn.average_pool, x, rank, count_padding=counts_padding, **window)
        return cast(_pool(R.nn.sum_pool, widen(x), rank, **window) / divisor, x.dtype)

    @converts(f"adaptive_avg_pool{rank}d _adaptive_avg_pool{rank}d")
    def adaptive_average_pool(call: Call, x: Value, sizes: list[Size]) -> Any:
        shape = _per_axis(sizes, rank)
        if all(count == 1 for count in shape):
            return R.mean(x, range(x.ndim - rank, x.ndim), True)
        pairs = list(zip(x.shape[-rank:], shape, strict=True))
        if all(
            isinstance(extent, int) and isinstance(count, int) and count and extent % count == 0
            for extent, count in pairs
        ):
            kernel = [extent // count for extent, count in pairs]
            return _pool(R.nn.average_pool, x, rank, kernel=kernel, strides=kernel)
        windows, _, is_real = _adaptive_windows(widen(x), shape)
        return cast(R.sum(R.where(is_real, windows, 0), -1) / R.sum(cast(is_real, windows.dtype), -1), x.dtype)

    @converts(f"adaptive_max_pool{rank}d")
    def adaptive_max_pool(call: Call, x: Value, sizes: list[Size]) -> Any:
        windows, places, _ = _adaptive_windows(x, _per_axis(sizes, rank))
        chosen = R.gather_elements(expand(places, windows.shape), R.argmax(windows, -1, True), axis=-1)
        return R.max(windows, -1), reshape(chosen, windows.shape[:-1])


_add_pools(2)
_add_pools(3)
