"""Interpolation: upsampling and grid sampling."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from kiln._objects import Size, Value, resolved
from kiln.errors import UnsupportedError
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import (
    cast,
    channels_first,
    channels_last,
    is_float,
    positions,
    read_size,
    replaced,
    reshape,
    size_of,
    tensor,
    widen,
)

converts = Table()

Scales = Sequence[float | None]


def _scaled_extent(extent: Size, scale: float) -> Any:
    if isinstance(extent, int):
        return math.floor(extent * scale)
    numerator, denominator = float(scale).as_integer_ratio()
    if numerator <= 1024:  # Then the product in float64 is exact.
        return extent * numerator // denominator
    return read_size(cast(tensor(extent, "float64") * scale, "int64"))


def _whole_factor(call: Call, extent: Size, size: Size, scale: float | None) -> int | None:
    """A power of two, by which every way of computing positions divides exactly."""
    return next((it for it in (1, 2, 4, 8, 16) if scale in (None, it) and call.proves(size == extent * it)), None)


def _nearest(call: Call, x: Value, sizes: Sequence[Any], scales: Scales, *, shift: float) -> Any:
    axes = list(zip(x.shape[2:], sizes, scales, strict=True))
    factors = [_whole_factor(call, *axis) for axis in axes]
    if all(factors):
        shape = [*x.shape[:2], *sizes]
        return R.resize(x, shape=shape, scales=[1, 1, *factors], coordinates="asymmetric", rounding="floor")
    # Which neighbour is taken may hang on the last bit, so this is PyTorch's very arithmetic.
    for axis, (extent, size, scale) in enumerate(axes, start=2):
        step = tensor(extent, "float32") / tensor(size, "float32")
        if scale:
            # Its kernel for small images ignores the scale of an axis that stays or doubles.
            is_ignored = ((size == extent) | (size == 2 * extent)) & (sum(sizes) <= 128)
            step = R.where(tensor(len(sizes) == 2 and shift == 0 and is_ignored, "bool"), step, 1 / scale)
        sources = cast((cast(positions(size), "float32") + shift) * step, "int64")
        x = R.take(x, R.minimum(sources, extent - 1), axis=axis)
    return x


def _interpolate(call: Call, x: Value, sizes: Sequence[Size], aligns_corners: bool, scales: Scales, **how: Any) -> Any:
    if not is_float(x.dtype):
        raise UnsupportedError("only floats can be interpolated")
    if aligns_corners and how.get("antialias"):
        raise UnsupportedError("`antialias` is not supported with `align_corners`")
    coordinates = "align_corners" if aligns_corners else "half_pixel"
    y = widen(x)
    # One axis at a time, since each may or may not have a scale of its own.
    for axis, (extent, size, scale) in enumerate(zip(x.shape[2:], sizes, scales, strict=True), start=2):
        has_scale = scale is not None and not aligns_corners
        # These filters ignore the scale of an axis that keeps its extent.
        may_skip = has_scale and (how["interpolation"] == "linear" or how.get("antialias"))
        if may_skip and call.proves(size == extent):
            continue
        given = [scale if own == axis else 1 for own in range(y.ndim)] if has_scale else []
        resized = R.resize(y, shape=replaced(y.shape, axis, size), scales=given, coordinates=coordinates, **how)
        if may_skip and not call.proves((extent == 0) | (size != extent)):
            kept = R.take(y, R.minimum(positions(size), extent - 1), axis=axis)
            resized = R.where(tensor(resolved(size == extent), "bool"), kept, resized)
        y = resized
    return cast(y, x.dtype)


def _upsamples(name: str, resample: Callable[..., Any], *, has_corners: bool) -> None:
    """One overload takes the sizes or else a list of scales, and the other the sizes and then each scale."""

    @converts(f"{name}.vec")
    def by_lists(call: Call, x: Value, sizes: list[Size] | None, *rest: Any) -> Any:
        scales = rest[-1] or [None] * (x.ndim - 2)
        sizes = sizes or [_scaled_extent(extent, scale) for extent, scale in zip(x.shape[2:], scales, strict=True)]
        return resample(call, x, sizes, *rest[:-1], scales)

    @converts(name)
    def by_items(call: Call, x: Value, sizes: list[Size], *rest: Any) -> Any:
        return resample(call, x, sizes, *rest[:has_corners], rest[has_corners:])


def _filters(name: str, **how: Any) -> None:
    _upsamples(name, lambda *given: _interpolate(*given, **how), has_corners=True)


for _rank in (1, 2, 3):
    _upsamples(f"upsample_nearest{_rank}d", lambda *given: _nearest(*given, shift=0), has_corners=False)
    _upsamples(f"_upsample_nearest_exact{_rank}d", lambda *given: _nearest(*given, shift=0.5), has_corners=False)
for _name in ("linear1d", "bilinear2d", "trilinear3d"):
    _filters(f"upsample_{_name}", interpolation="linear")
_filters("upsample_bicubic2d", interpolation="cubic")
_filters("_upsample_bilinear2d_aa", interpolation="linear", antialias=True, exclude_outside=True)
_filters("_upsample_bicubic2d_aa", interpolation="cubic", antialias=True, exclude_outside=True, cubic_coefficient=-0.5)


@converts("grid_sampler_2d grid_sampler_3d")
def _sample_grid(call: Call, x: Value, grid: Value, interpolation: int, padding: int, aligns_corners: bool) -> Any:
    batch, *places, rank = grid.shape
    # A grid runs from -1 to 1, and has the last axis first.
    points = R.flip(reshape(widen(grid), [batch, size_of(places), rank]), 2) + 1
    extents = R.stack([tensor(extent, points.dtype) for extent in x.shape[2:]])
    points = points * ((extents - 1) / 2) if aligns_corners else points * (extents / 2) - 0.5
    sampled = R.sample(
        channels_last(widen(x)),
        points,
        interpolation=("linear", "nearest", "cubic")[interpolation],
        surround=("zeros", "edge", "reflect" if aligns_corners else "mirror")[padding],
    )
    return cast(channels_first(reshape(sampled, [batch, *places, x.shape[1]])), x.dtype)
