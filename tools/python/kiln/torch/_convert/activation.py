"""Activations. PyTorch decomposes the others well enough."""

from typing import Any

from kiln._objects import Value
from kiln.errors import UnsupportedError
from kiln.script import R
from kiln.torch._convert.call import Call, Table
from kiln.torch._convert.elementwise import apply, scaled
from kiln.torch._convert.tensors import Number, at_least_vector, axis_of, cast, full, reshape

converts = Table()

converts("relu")(lambda call, x: R.nn.relu(x))
converts("silu")(lambda call, x: R.nn.silu(x))
converts("mish")(lambda call, x: apply(call, lambda a: a * R.tanh(R.nn.softplus(a)), x))


@converts("gelu")
def _gelu(call: Call, x: Value, approximate: str) -> Any:
    return R.nn.gelu_tanh(x) if approximate == "tanh" else R.nn.gelu(x)


@converts("leaky_relu")
def _leaky_relu(call: Call, x: Value, slope: Number) -> Any:
    return apply(call, lambda a: R.where(a < 0, scaled(a, slope), a), x)


@converts("elu")
def _elu(call: Call, x: Value, alpha: Number, scale: Number, input_scale: Number) -> Any:
    return apply(call, lambda a: scaled(R.where(a < 0, scaled(R.expm1(scaled(a, input_scale)), alpha), a), scale), x)


@converts("softplus")
def _softplus(call: Call, x: Value, beta: float, threshold: float) -> Any:
    return apply(call, lambda a: R.nn.softplus(a, beta=beta, threshold=threshold), x)


def _softmax(call: Call, x: Value, dim: int, *, log: bool) -> Any:
    return reshape(R.nn.softmax(at_least_vector(cast(x, call.dtype)), axis=axis_of(dim, x), log=log), x.shape)


converts("_softmax")(lambda call, x, dim, half_to_float: _softmax(call, x, dim, log=False))
converts("_log_softmax")(lambda call, x, dim, half_to_float: _softmax(call, x, dim, log=True))


@converts("native_dropout")
def _dropout(call: Call, x: Value, probability: float, is_training: bool | None) -> Any:
    if is_training is not False and probability != 0:
        raise UnsupportedError("it drops elements at random: call `eval()` on the model first")
    return x, full(x.shape, True, "bool")
