"""Matrix products and distances."""

from typing import Any

from kiln._objects import Value
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.elementwise import scaled
from kiln.torch._convert.reduce import vector_norm
from kiln.torch._convert.tensors import Number, along, cast, flatten, is_exactly, positions, widen

converts = Table()

converts("mm bmm matmul mv dot")(lambda call, a, b: a @ b)


def _product(a: Value, b: Value) -> Any:
    """Not yet rounded to 16 bits, so that a bias can be added."""
    return widen(a) @ widen(b)


@converts("linear")
def _linear(call: Call, x: Value, weight: Value, bias: Value | None) -> Any:
    if bias is None:
        return R.linear(x, weight)
    return cast(_product(x, R.permute_dims(weight)) + widen(bias), call.dtype)


@converts("addmm baddbmm addmv")
def _add_product(call: Call, bias: Value, a: Value, b: Value, beta: Number, alpha: Number) -> Any:
    product = scaled(_product(a, b), alpha)
    # A factor of 0 also drops the NaNs of the bias.
    return cast(product if is_exactly(beta, 0) else product + scaled(widen(bias), beta), call.dtype)


@converts("_cdist_forward")
def _distances(call: Call, a: Value, b: Value, order: float, compute_mode: int | None) -> Any:
    differences = R.expand_dims(a, -2) - R.expand_dims(b, -3)
    return vector_norm(differences, order, [differences.ndim - 1], keep=False)


@converts("_pdist_forward")
def _distances_within(call: Call, x: Value, order: float) -> Any:
    count = x.shape[0]
    is_above = along(positions(count), 0, 2) < positions(count)
    pairs = R.true_positions(flatten(is_above), count=count * (count - 1) // 2)
    return R.take(flatten(_distances(call, x, x, order, None)), pairs, axis=0)
