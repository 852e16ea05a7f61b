"""Normalisation layers. Most also give statistics for the backward pass, which vanish unless they are used."""

from typing import Any

from kiln._objects import Size, Value
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.tensors import along, cast, dtype_name, reshape, size_of, tensor, widen

converts = Table()


def _results(call: Call, *values: Value) -> tuple[Value, ...]:
    """PyTorch keeps statistics in the type of the weights, or of the data."""
    examples = call.node.meta["val"]
    return tuple(cast(value, dtype_name(example.dtype)) for value, example in zip(values, examples, strict=True))


def _statistics(x: Value, axes: list[int], epsilon: float, *, keep: bool) -> tuple[Value, Value]:
    """The mean, and the reciprocal of the deviation."""
    return R.mean(x, axes, keep), R.rsqrt(R.variance(x, axes, keep) + epsilon)


def _per_channel(x: Value, factor: Value | None, offset: Value | None) -> Any:
    """A pass folds this into the convolution that makes `x`."""
    if factor is not None:
        x = x * along(cast(factor, x.dtype), 1, x.ndim)
    return x if offset is None else x + along(cast(offset, x.dtype), 1, x.ndim)


@converts("native_layer_norm")
def _layer_norm(
    call: Call, x: Value, shape: list[Size], weight: Value | None, bias: Value | None, epsilon: float
) -> Any:
    x, first = widen(x), x.ndim - len(shape)
    weight, bias = (None if it is None else cast(it, x.dtype) for it in (weight, bias))
    y = R.nn.layer_norm(x, weight, bias, axis=first, epsilon=epsilon)
    return _results(call, y, *_statistics(x, list(range(first, x.ndim)), epsilon, keep=True))


@converts("native_group_norm")
def _group_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    batch: Size,
    channels: Size,
    pixels: Size,
    groups: int,
    epsilon: float,
) -> Any:
    grouped = reshape(widen(x), [batch, groups, channels // groups * pixels])
    y = reshape(R.nn.layer_norm(grouped, axis=2, epsilon=epsilon), x.shape)
    return _results(call, _per_channel(y, weight, bias), *_statistics(grouped, [2], epsilon, keep=False))


def _normalized(x: Value, mean: Value, inverse_deviation: Value, weight: Value | None, bias: Value | None) -> Any:
    factor = inverse_deviation if weight is None else inverse_deviation * cast(weight, x.dtype)
    return _per_channel(x, factor, -mean * factor if bias is None else cast(bias, x.dtype) - mean * factor)


@converts("_native_batch_norm_legit_no_training")
def _batch_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> Any:
    x = widen(x)
    y = _normalized(x, cast(mean, x.dtype), R.rsqrt(cast(variance, x.dtype) + epsilon), weight, bias)
    return cast(y, call.dtype), None, None


def _by_own_statistics(x: Value, weight: Value | None, bias: Value | None, epsilon: float) -> tuple[Value, ...]:
    mean, inverse_deviation = _statistics(x, [0, *range(2, x.ndim)], epsilon, keep=False)
    if x.shape[0] == 1 and x.ndim > 2:  # How PyTorch spells an instance norm.
        y = R.nn.layer_norm(x, axis=2, epsilon=epsilon)
    else:
        y = _per_channel(x - along(mean, 1, x.ndim), inverse_deviation, None)
    return _per_channel(y, weight, bias), mean, inverse_deviation


@converts("_native_batch_norm_legit.no_stats")
def _batch_norm_without_state(
    call: Call, x: Value, weight: Value | None, bias: Value | None, is_training: bool, momentum: float, epsilon: float
) -> Any:
    return _results(call, *_by_own_statistics(widen(x), weight, bias, epsilon))


@converts("_native_batch_norm_legit_functional")
def _batch_norm_with_state(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> Any:
    if not is_training:
        return *_batch_norm(call, x, weight, bias, mean, variance, momentum, epsilon), mean, variance
    x, axes = widen(x), [0, *range(2, x.ndim)]
    y, own_mean, inverse_deviation = _by_own_statistics(x, weight, bias, epsilon)
    count = tensor(size_of([x.shape[axis] for axis in axes]), x.dtype)
    own_variance = R.variance(x, axes) * (count / (count - 1))
    pairs = (mean, own_mean), (variance, own_variance)
    running = [cast(old, x.dtype) * (1 - momentum) + own * momentum for old, own in pairs]
    return _results(call, y, own_mean, inverse_deviation, *running)
