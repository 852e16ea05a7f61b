"""Quantisation. A float that noise could carry across a tie is refused by its twins, as it is for Round."""

import numpy as np

from tests.random_graphs.graph import Graph, Tensor, UnfitError
from tests.random_graphs.steps import spell, step, window

BYTES = [np.dtype(np.uint8), np.dtype(np.int8)]


def floats(g: Graph, least: int = 0, most: int = 6) -> Tensor:
    """Only float32: ONNX Runtime does not divide float16 by its scale in float16, as the standard does."""
    if g.chance(0.3):
        shape = g.draw_shape(g.randint(least, min(most, 4)))
        return g.operand(g.draw([max(size, 1) for size in shape], np.dtype(np.float32)), as_input=True)
    return g.pick("f", lambda x: x.dtype == np.float32 and least <= x.rank <= most and x.value.size > 0)


def scales(g: Graph, shape: list[int]) -> Tensor:
    return g.operand(g.numpy.uniform(0.01, 0.1, shape), np.float32)


def codes(g: Graph, shape: list[int], dtype: np.dtype) -> Tensor:
    """Of seven bits, as ONNX Runtime's sums of two products saturate on processors without VNNI."""
    low = -64 if dtype.kind == "i" else 0
    return g.operand(g.numpy.integers(low, low + 128, shape), dtype)


def quantize(g: Graph, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    scale, zero_point = scales(g, []), codes(g, [], g.choice(BYTES))
    return g.add("QuantizeLinear", x, scale, zero_point), scale, zero_point


@step(3)
def round_trip(g: Graph) -> Tensor:
    """With parameters for the whole tensor, for each position of an axis, or for each block of one."""
    x, shape, layout = floats(g), [], {}
    if x.rank > 0 and g.chance(0.6):
        axis = g.randrange(x.rank)
        shape, layout = [x.shape[axis]], {"axis": spell(g, axis, x.rank)}
        if g.chance(0.4):
            layout["block_size"] = g.choice([2, 3, 16])
            shape = [*x.shape[:axis], -(-x.shape[axis] // layout["block_size"]), *x.shape[axis + 1 :]]
    scale = scales(g, shape)
    zero_point = codes(g, shape, g.choice([*BYTES, np.dtype(np.int16)])) if g.chance(0.8) else None
    y = g.add("QuantizeLinear", x, scale, zero_point, **layout)
    return y if y.dtype in BYTES and g.chance(0.2) else g.add("DequantizeLinear", y, scale, zero_point, **layout)


@step(2)
def layer_between_conversions(g: Graph) -> Tensor:
    """As static quantisers write a matmul or a convolution."""
    x, outputs = floats(g, 1, 5), g.choice([1, 5, 16, 35])
    if g.chance(0.7):
        x = g.add("DequantizeLinear", *quantize(g, x))
    geometry = window(g, x) if x.rank > 2 and g.chance(0.5) else {}
    shape = [outputs, x.shape[1], *geometry["kernel_shape"]] if geometry else [x.shape[-1], outputs]
    each, dtype = g.choice([[], [outputs]]), g.choice(BYTES)
    operands = codes(g, shape, dtype), scales(g, each), codes(g, each, dtype)
    w = g.add("DequantizeLinear", *operands, axis=0 if geometry else 1)
    return g.add("Conv" if geometry else "MatMul", x, w, **geometry)


@step(3)
def integer_layer(g: Graph) -> Tensor:
    x, outputs = floats(g, 1, 4), g.choice([1, 5, 16, 35])
    a, _, a_zero = quantize(g, x)
    geometry = window(g, x) if x.rank > 2 and g.chance(0.5) else {}
    shape = [outputs, x.shape[1], *geometry["kernel_shape"]] if geometry else [x.shape[-1], outputs]
    dtype = g.choice([a.dtype, np.dtype(np.int8)])
    w, w_zero = codes(g, shape, dtype), codes(g, [outputs] if not geometry and g.chance(0.4) else [], dtype)
    if g.chance(0.5):
        zeros = [a_zero, w_zero][: g.randint(0, 2)]
        sums = g.add("ConvInteger" if geometry else "MatMulInteger", a, w, *zeros, **geometry)
        return g.add("DequantizeLinear", sums, g.operand(1e-3, np.float32)) if g.chance(0.7) else sums
    # The sums are divided by an odd number, so that none comes near a tie.
    a_scale, w_scale, y_scale = (
        g.operand(np.full(size, value, np.float32))
        for size, value in [([], 1 / 16), (w_zero.shape, 1 / 64), ([], g.choice([63, 257, 601]) / 1024)]
    )
    y_zero = codes(g, [], a.dtype)
    operands = [a, a_scale, a_zero, w, w_scale, w_zero, y_scale, y_zero]
    if geometry and g.chance(0.6):
        operands.append(g.operand(g.numpy.integers(-999, 999, [outputs]), np.int32))
    y = g.add("QLinearConv" if geometry else "QLinearMatMul", *operands, **geometry)
    return g.add("DequantizeLinear", y, y_scale, y_zero) if g.chance(0.7) else y


@step(1)
def dynamic_layer(g: Graph) -> Tensor:
    """As dynamic quantisers write a matmul."""
    x = floats(g, 1)
    a, scale, zero_point = g.add_many("DynamicQuantizeLinear", 3, x)
    # The scale is rounded inside the node, where the twins cannot see it.
    if np.any(np.abs(x.value.astype(np.float64) / scale.value % 1 - 0.5) < 1e-4):
        raise UnfitError
    sums = g.add("MatMulInteger", a, codes(g, [x.shape[-1], g.choice([1, 5, 16, 35])], np.dtype(np.int8)), zero_point)
    return g.add("DequantizeLinear", sums, g.add("Mul", scale, scales(g, [])))
