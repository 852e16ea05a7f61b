"""Attention, as the chain of a matmul, a softmax and a matmul that Kiln makes one kernel of."""

import math
from typing import Any

from kiln._objects import Size, Value
from kiln.errors import UnsupportedError
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.elementwise import scaled
from kiln.torch._convert.tensors import Number, along, cast, permute, positions, replaced, reshape, tensor, widen

converts = Table()


def _grouped(x: Value, groups: Size) -> Any:
    """(..., head, row, column) as (..., group, head of the group, row, column)."""
    if x.ndim < 3:
        return x
    heads = x.shape[-3]
    return reshape(x, replaced(x.shape, x.ndim - 3, *((1, 1) if heads == 1 else (groups, heads // groups))))


def _attend(query: Value, key: Value, value: Value, mask: Value | None, is_causal: bool, scale: Number | None) -> Any:
    scores = query @ permute(key, [*range(key.ndim - 2), key.ndim - 1, key.ndim - 2])
    if scale is None:
        depth = query.shape[-1]
        scale = 1 / math.sqrt(max(depth, 1)) if isinstance(depth, int) else R.rsqrt(tensor(depth, scores.dtype))
    scores = scaled(scores, scale)
    hidden = tensor(-math.inf, scores.dtype)
    is_visible = positions(scores.shape[-1]) <= along(positions(scores.shape[-2]), 0, 2) if is_causal else None
    if mask is None:
        return R.nn.softmax(scores if is_visible is None else R.where(is_visible, scores, hidden)) @ value
    bias = R.where(mask, 0, hidden) if mask.dtype == "bool" else cast(mask, scores.dtype)
    if is_visible is not None:
        bias = R.where(is_visible, bias, hidden)
    # A query that may see no key gives zeros. Telling that from the mask alone leaves the chain whole.
    is_blind = R.max(bias, axis=-1, keepdims=True) == hidden
    # The gradient must not see the NaNs of such a row.
    biases = bias, R.where(is_blind, 0, bias)
    return R.detach(*(R.where(is_blind, 0, R.nn.softmax(scores + it) @ value) for it in biases))


@converts("scaled_dot_product_attention")
def _attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    scale: Number | None,
    shares_heads: bool,
) -> Any:
    if dropout != 0:
        raise UnsupportedError("it drops weights at random: call `eval()` on the model first")
    query, key, value = widen(query), widen(key), widen(value)
    if not shares_heads or query.shape[-3] == key.shape[-3] == value.shape[-3]:
        return cast(_attend(query, key, value, mask, is_causal, scale), call.dtype)
    heads, groups = query.shape[-3], key.shape[-3]
    if value.shape[-3] != groups:
        key, value = (R.repeat(x, heads // x.shape[-3], axis=-3) for x in (key, value))
        groups = heads
    mask = None if mask is None else _grouped(mask, groups)
    y = _attend(_grouped(query, groups), _grouped(key, groups), _grouped(value, groups), mask, is_causal, scale)
    return cast(reshape(y, [*y.shape[:-4], heads, *y.shape[-2:]]), call.dtype)


@converts("_scaled_dot_product_flash_attention_for_cpu")
def _flash_attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    is_causal: bool,
    mask: Value | None,
    scale: Number | None,
) -> Any:
    return _attention(call, query, key, value, mask, dropout, is_causal, scale, shares_heads=True), None
