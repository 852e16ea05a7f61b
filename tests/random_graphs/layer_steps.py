"""Whole layers in the sizes of real networks, which single operators would seldom line up to make."""

import numpy as np

from tests.random_graphs.graph import Graph, Tensor
from tests.random_graphs.steps import batch_norm, number, step, weight

MOST_PRODUCTS = 2_000_000  # In one convolution, which the interpreter must compute too.


def fresh(g: Graph, shape: list[int]) -> Tensor:
    return g.operand(g.draw(shape, np.dtype(g.choice(["f4"] * 10 + ["f8", "f2"]))), as_input=True)


def project(g: Graph, x: Tensor, features: int) -> Tensor:
    y = g.add("MatMul", x, weight(g, [x.shape[-1], features], x, x.shape[-1] ** -0.5))
    return g.add("Add", y, weight(g, [features], x)) if g.chance(0.4) else y


def masked_softmax(g: Graph, scores: Tensor) -> Tensor:
    """The mask is a bias, or hides keys: the later ones, or any. Each query is left at least one."""
    kind = g.choice(["none", "none", "bias", "causal", "any"])
    if kind == "none":
        return g.add("Softmax", scores, axis=g.choice([-1, scores.rank - 1]))
    shape = [g.choice([1, size]) for size in scores.shape[g.randint(0, scores.rank - 2) : -1]] + scores.shape[-1:]
    if kind == "bias":
        return g.add("Softmax", g.add("Add", scores, weight(g, shape, scores)))
    if kind == "causal":
        queries, keys = scores.shape[-2:]
        visible = np.tri(queries, keys, max(keys - queries, 0), bool)
    else:
        draws = g.numpy.random(shape)
        visible = (draws < g.choice([0.1, 0.7])) | (draws == draws.min(-1, keepdims=True))
    hidden = g.choice([-np.inf, -1e4, float(np.finfo(scores.dtype).min)])
    if g.chance(0.3):
        mask = g.node("Where", 1, g.operand(visible), scores, number(g, hidden, scores))
    else:
        mask = g.node("Add", 1, *g.sample([scores, g.operand(np.where(visible, 0, hidden), scores.dtype)], 2))
    return g.add_together([mask, g.node("Softmax", 1, mask.output[0])])[0]


@step(4)
def attention(g: Graph) -> Tensor | list[Tensor]:
    def suits(x: Tensor) -> bool:
        return x.dtype.kind == "f" and x.rank == 3 and x.value.size > 0 and x.shape[0] <= 3 and max(x.shape) < 70

    lengths = [1, 2, 5, 7, 16, 17, 33, 50, 67]
    reuses = any(map(suits, g.pool)) and g.chance(0.6)
    x = g.pick("f", suits) if reuses else fresh(g, [g.randint(1, 2), g.choice(lengths), g.choice([3, 8, 16])])
    memory = x if g.chance(0.6) else weight(g, [x.shape[0], g.choice(lengths), 5], x)
    heads, depth = g.choice([0, 1, 2, 3, 4]), g.choice([1, 4, 8, 13, 16, 32, 64])  # With 0, heads have no axis.
    shared = 1 if heads and g.chance(0.2) else heads
    width = depth if g.chance(0.7) else g.choice([1, 7, 24])

    def split(source: Tensor, count: int, size: int, *, flipped: bool = False) -> Tensor:
        y = project(g, source, max(count, 1) * size)
        if count == 0:
            return g.add("Transpose", y, perm=[0, 2, 1]) if flipped else y
        y = g.add("Reshape", y, g.operand([0, g.choice([0, -1]), count, size]))
        if flipped and g.chance(0.5):
            return g.add("Transpose", y, perm=[0, 2, 3, 1])
        y = g.add("Transpose", y, perm=[0, 2, 1, 3])
        return g.add("Transpose", y, perm=[0, 1, 3, 2]) if flipped else y

    query, key, value = split(x, heads, depth), split(memory, shared, depth, flipped=True), split(memory, shared, width)
    scaling = g.choice(["query", "both", "Mul", "Div"])
    if scaling == "query":
        query = g.add("Mul", query, number(g, depth**-0.5, x))
    if scaling == "both":
        query, key = (g.add("Mul", operand, number(g, depth**-0.25, x)) for operand in (query, key))
    scores = g.add("MatMul", query, key)
    if scaling in ("Mul", "Div"):
        scores = g.add(scaling, scores, number(g, depth ** (-0.5 if scaling == "Mul" else 0.5), x))
    weights = masked_softmax(g, scores)
    y = g.add("MatMul", weights, value)
    if heads and g.chance(0.8):
        y = g.add("Reshape", g.add("Transpose", y, perm=[0, 2, 1, 3]), g.operand([0, 0, -1]))
    return [g.add("Identity", g.choice([scores, weights])), y] if g.chance(0.15) else y


@step(3)
def residual_block(g: Graph) -> Tensor:
    """Convolutions of 3x3 with stride 1, each with what may be fused into it."""

    def suits(x: Tensor) -> bool:
        return x.dtype == np.float32 and x.rank == 4 and x.value.size > 0 and x.shape[1] >= 16 and min(x.shape[2:]) >= 6

    channels = [16, 16, 17, 24, 32, 33, 48, 64]
    if any(map(suits, g.pool)) and g.chance(0.6):
        x = g.pick("f", suits)
    else:
        shape = [g.choice([1, 1, 2]), g.choice(channels), g.randint(6, 20), g.randint(6, 20)]
        while np.prod(shape) * shape[1] * 9 > MOST_PRODUCTS and shape[2:] != [6, 6]:
            shape[2:] = [g.randint(6, size) for size in shape[2:]]
        x = fresh(g, shape)
    y = x
    for _ in range(g.choice([1, 1, 2])):
        affordable = [count for count in channels if y.value.size * count * 9 <= MOST_PRODUCTS] or [16]
        count = x.shape[1] if x.shape[1] in affordable and g.chance(0.6) else g.choice(affordable)
        w = weight(g, [count, y.shape[1], 3, 3], x, (9 * y.shape[1]) ** -0.5)
        pads = g.choice([[1] * 4] * 4 + [[0] * 4, [g.randint(0, 2) for _ in range(4)]])
        y = g.add("Conv", y, w, weight(g, [count], x) if g.chance(0.6) else None, pads=pads)
        if g.chance(0.25):
            y = batch_norm(g, y)
        if g.chance(0.5):
            y = g.add("Add", *g.sample([y, x if x.shape == y.shape else weight(g, y.shape, x)], 2))
        activation = g.choice(["", "Relu", "Relu", "LeakyRelu", "HardSwish", "Sigmoid"])
        if activation:
            y = g.add("Mul", y, g.add(activation, y)) if activation == "Sigmoid" else g.add(activation, y)
    return y
