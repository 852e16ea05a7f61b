"""The ways in which a graph grows: single operators, and the groups that the optimiser looks for."""

from collections.abc import Callable

import numpy as np
from onnx import helper

from tests.random_graphs.graph import Graph, Tensor, UnfitError

Step = Callable[[Graph], Tensor | list[Tensor]]
STEPS: list[Step] = []
DTYPES = [np.dtype(name) for name in ["f4"] * 12 + ["f8", "f2", "i4", "i8", "i8", "i1", "u1", "?"]]


def step(weight: int) -> Callable[[Step], Step]:
    def register(function: Step) -> Step:
        STEPS.extend([function] * weight)
        return function

    return register


def ranked(g: Graph, kinds: str = "fiub", least: int = 1, most: int = 6) -> Tensor:
    return g.pick(kinds, lambda tensor: least <= tensor.rank <= most)


def filled(g: Graph, kinds: str = "fiub", least: int = 1, most: int = 6) -> Tensor:
    return g.pick(kinds, lambda tensor: least <= tensor.rank <= most and tensor.value.size > 0)


def spell(g: Graph, axis: int, rank: int) -> int:
    return axis - rank if g.chance(0.4) else axis


def some_axes(g: Graph, rank: int) -> list[int]:
    return [spell(g, axis, rank) for axis in g.sample(range(rank), g.randint(1, rank))]


def weight(g: Graph, shape: list[int], like: Tensor, scale: float = 1) -> Tensor:
    return g.operand(g.draw(shape, like.dtype, scale))


def number(g: Graph, value: float, like: Tensor) -> Tensor:
    return g.operand(np.array(value).astype(like.dtype))


def partner(g: Graph, x: Tensor, dtype: np.dtype) -> Tensor:
    """A tensor that broadcasts with x."""

    def broadcasts(other: Tensor) -> bool:
        pairs = zip(x.shape[::-1], other.shape[::-1], strict=False)
        return other.dtype == dtype and all(a == b or 1 in (a, b) for a, b in pairs)

    if g.chance(0.5) and any(map(broadcasts, g.pool)):
        return g.choice(list(filter(broadcasts, g.pool)))
    shape = [g.choice([1, 3]) if size == 1 else g.choice([1, size, size]) for size in x.shape]
    return g.operand(g.draw([2, *shape][g.randint(0, x.rank + 1) :], dtype))


@step(2)
def new_input(g: Graph) -> Tensor:
    shape = g.draw_shape(g.choice([0, 1, 2, 2, 3, 3, 4, 4, 4, 5]))
    return g.operand(g.draw(shape, g.choice(DTYPES)), as_input=True)


@step(8)
def unary(g: Graph) -> Tensor:
    smooth = ["Sigmoid", "Tanh", "Exp", "Erf", "Sin", "Cos", "Softplus", "Softsign", "Elu", "Selu", "HardSigmoid"]
    others = [
        "HardSwish",
        "LeakyRelu",
        "Gelu",
        "Mish",
        "Atan",
        "Floor",
        "Ceil",
        "Round",
        "Sign",
        "Abs",
        "Neg",
        "Identity",
    ]
    return g.add(g.choice([*smooth, *others, "Relu", "Relu", "Relu"]), g.pick("fi"))


@step(1)
def of_a_positive(g: Graph) -> Tensor:
    x = g.pick("f")
    positive = g.add("Add", g.add("Abs", x), number(g, 0.5, x))
    if g.chance(0.4):
        return g.add("Pow", positive, number(g, g.choice([2, 3, 0.5, -1, 1, 0, 1.7]), x))
    return g.add(g.choice(["Log", "Sqrt", "Reciprocal"]), positive)


@step(10)
def binary(g: Graph) -> Tensor:
    x = g.pick("fiu")
    operands = [x, partner(g, x, x.dtype)]
    g.shuffle(operands)
    op = g.choice(["Add", "Add", "Sub", "Mul", "Mul", "Div", "Min", "Max", "Mod", "Less", "GreaterOrEqual", "Equal"])
    return g.add(op, *operands, **({"fmod": int(x.dtype.kind == "f" or g.chance(0.5))} if op == "Mod" else {}))


@step(2)
def logic(g: Graph) -> Tensor:
    x = g.pick("biu")
    ops = ["And", "Or", "Xor"] if x.dtype.kind == "b" else ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]
    return g.add(g.choice(ops), x, partner(g, x, x.dtype))


@step(2)
def choose(g: Graph) -> Tensor:
    x = g.pick("fi")
    if g.chance(0.3):
        return g.add("Clip", x, number(g, -1, x) if g.chance(0.7) else None, number(g, 2, x))
    return g.add("Where", partner(g, x, np.dtype(bool)), x, partner(g, x, x.dtype))


@step(2)
def cast(g: Graph) -> Tensor:
    return g.add("Cast", g.pick(), to=helper.np_dtype_to_tensor_dtype(g.choice(DTYPES[10:])))


@step(5)
def reduce(g: Graph) -> Tensor:
    op = g.choice(["Sum", "Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp"])
    x = ranked(g, "f") if op == "Sum" else filled(g, "fi" if op in ("Max", "Min") else "f")
    axes = g.operand(some_axes(g, x.rank)) if g.chance(0.85) or x.value.size == 0 else None
    if axes and x.value.size == 0:  # With none, ONNX Runtime crashes, and it does not resolve negative ones.
        axes = g.operand([int(axis) % x.rank for axis in axes.value])
    return g.add("Reduce" + op, x, axes, keepdims=g.randint(0, 1))


@step(4)
def along_an_axis(g: Graph) -> Tensor:
    op = g.choice(["Softmax", "Softmax", "LogSoftmax", "ArgMax", "ArgMin", "CumSum"])
    x = filled(g, "fi")
    axis = spell(g, g.randrange(x.rank), x.rank)
    if op == "CumSum":
        return g.add(op, x, g.operand(axis), exclusive=g.randint(0, 1), reverse=g.randint(0, 1))
    if op.startswith("Arg"):
        return g.add(op, x, axis=axis, keepdims=g.randint(0, 1), select_last_index=g.randint(0, 1))
    return g.add(op, x, axis=axis)


@step(5)
def transpose(g: Graph) -> Tensor:
    x = ranked(g, least=2)
    return g.add("Transpose", x, perm=g.sample(range(x.rank), x.rank))


@step(4)
def reshape(g: Graph) -> Tensor:
    x = filled(g, least=0)
    kept = g.randint(0, x.rank)
    rest, extents = int(np.prod(x.shape[kept:])), []
    for _ in range(g.randint(0, 2)):
        extents.append(g.choice([divisor for divisor in range(1, 70) if rest % divisor == 0]))
        rest //= extents[-1]
    extents.insert(g.randint(0, len(extents)), g.choice([-1, rest]))
    if g.chance(0.4):
        return g.add("Reshape", x, g.add("Concat", g.add("Shape", x, end=kept), g.operand(extents), axis=0))
    return g.add("Reshape", x, g.operand([g.choice([0, size]) for size in x.shape[:kept]] + extents))


@step(3)
def change_rank(g: Graph) -> Tensor:
    x = g.pick()
    ones = [spell(g, axis, x.rank) for axis, size in enumerate(x.shape) if size == 1 and g.chance(0.7)]
    if ones:
        return g.add("Squeeze", x, g.operand(ones))
    if g.chance(0.3):
        return g.add("Flatten", x, axis=g.randint(0, x.rank))
    return g.add("Unsqueeze", x, g.operand([spell(g, g.randint(0, x.rank), x.rank + 1)]))


@step(4)
def slices(g: Graph) -> Tensor:
    x = filled(g)
    axes = some_axes(g, x.rank)[:2]
    steps = [g.choice([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    starts, ends = [], []
    for axis, stride in zip(axes, steps, strict=True):
        size = x.shape[axis]
        low, high = sorted([g.randrange(size), g.randrange(size)])
        starts.append(spell(g, low if stride > 0 else high, size))
        ends.append(g.choice([high + 1, 2**62, -1] if stride > 0 else [low - size - 1, -(2**62)]))
    return g.add("Slice", x, *map(g.operand, [starts, ends, axes, steps]))


@step(3)
def concat(g: Graph) -> Tensor:
    x = ranked(g)
    axis = g.randrange(x.rank)
    alike = [tensor for tensor in g.pool if (tensor.shape, tensor.dtype) == (x.shape, x.dtype)]
    other = weight(g, [*x.shape[:axis], g.extent(), *x.shape[axis + 1 :]], x)
    parts = [x, g.choice([other, *alike]), g.choice([other, *alike])][: g.randint(2, 3)]
    return g.add("Concat", *g.sample(parts, len(parts)), axis=spell(g, axis, x.rank))


@step(2)
def split(g: Graph) -> list[Tensor]:
    x = ranked(g)
    axis = g.randrange(x.rank)
    first = g.randint(0, x.shape[axis])
    return g.add_many("Split", 2, x, g.operand([first, x.shape[axis] - first]), axis=axis)


@step(2)
def pad(g: Graph) -> Tensor:
    x = filled(g, "fi")
    mode = g.choice(["constant", "constant", "reflect", "edge", "wrap"])
    axes = some_axes(g, x.rank)[:2]
    pads = [g.randint(0, min(3, x.shape[axis] - 1)) for axis in axes * 2]
    return g.add("Pad", x, g.operand(pads), number(g, g.choice([0, 2]), x), g.operand(axes), mode=mode)


@step(2)
def repeat(g: Graph) -> Tensor:
    x = ranked(g)
    if g.chance(0.5):
        return g.add("Tile", x, g.operand([g.choice([1, 1, 2, 3]) for _ in x.shape]))
    return g.add(
        "Expand", x, g.operand([2][: g.randint(0, 1)] + [g.choice([1, size if size != 1 else 4]) for size in x.shape])
    )


@step(4)
def index(g: Graph) -> Tensor:
    x = filled(g)
    axis = g.randrange(x.rank)
    size = x.shape[axis]
    op = g.choice(["Gather", "Gather", "GatherElements", "ScatterElements"])
    shape = [g.randint(1, 4) for _ in range(g.randint(0, 2))] if op == "Gather" else [g.randint(1, n) for n in x.shape]
    indices = g.operand(g.numpy.integers(-size, size, shape), g.choice([np.int32, np.int64]))
    if op == "ScatterElements":
        return g.add(op, x, indices, weight(g, shape, x), axis=axis, reduction=g.choice(["add", "max", "min"]))
    return g.add(op, x, indices, axis=spell(g, axis, x.rank))


@step(2)
def sized_by_data(g: Graph) -> Tensor | list[Tensor]:
    x = filled(g, "fi")
    axis = g.randrange(x.rank)
    op = g.choice(["TopK", "Compress", "NonZero"])
    if op == "TopK":
        return g.add_many(op, 2, x, g.operand([g.randint(1, x.shape[axis])]), axis=axis, largest=g.randint(0, 1))
    if op == "Compress":
        return g.add(op, x, g.operand(g.draw([x.shape[axis]], np.dtype(bool))), axis=axis)
    return g.add(op, g.add("Greater", x, number(g, 0, x)))


@step(1)
def triangle(g: Graph) -> Tensor:
    return g.add("Trilu", ranked(g, least=2), g.operand(g.randint(-3, 3)), upper=g.randint(0, 1))


@step(7)
def matmul(g: Graph) -> Tensor:
    x = filled(g, "fi")
    if x.rank > 1 and g.chance(0.2):
        y = g.add("MatMul", x, g.add("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]))
    else:
        batch = [g.choice([1, size]) for size in x.shape[:-2]] if g.chance(0.3) else []
        columns = [g.extent()] if batch or g.chance(0.9) else []
        y = g.add("MatMul", x, weight(g, [*batch, x.shape[-1], *columns], x, x.shape[-1] ** -0.5))
    if g.chance(0.3):
        y = g.add(g.choice(["Mul", "Div"]), y, number(g, 3, x))
    return g.add("Add", y, weight(g, y.shape[-1:], x)) if g.chance(0.4) else y


@step(2)
def gemm(g: Graph) -> Tensor:
    x = filled(g, "f", 2, 2)
    flip_a, flip_b, columns = g.randint(0, 1), g.randint(0, 1), g.choice([1, 5, 16, 35])
    w = weight(g, [x.shape[1 - flip_a], columns][:: -1 if flip_b else 1], x, 0.3)
    bias = weight(g, g.choice([[], [columns], [x.shape[flip_a], 1]]), x) if g.chance(0.7) else None
    return g.add(
        "Gemm", x, w, bias, transA=flip_a, transB=flip_b, alpha=g.choice([1.0, 0.5]), beta=g.choice([1.0, -2.0])
    )


def window(g: Graph, x: Tensor) -> dict[str, list[int]]:
    kernel = [min(g.choice([1, 2, 3, 3, 5]), size) for size in x.shape[2:]]
    pads = [g.randint(0, size // 2) for size in kernel * 2]
    return {"kernel_shape": kernel, "pads": pads, "strides": [g.choice([1, 1, 2, 3]) for _ in kernel]}


@step(8)
def convolve(g: Graph) -> Tensor:
    x = filled(g, "f", 3, 5)
    if g.chance(0.2):
        x = g.add("Pad", x, g.operand([0, 0, *(g.randint(0, 2) for _ in x.shape[2:])] * 2))
    channels, shape = x.shape[1], window(g, x)
    groups = g.choice([1, 1, channels, g.choice([n for n in range(1, channels + 1) if channels % n == 0])])
    per_group = g.choice([1, 2, 3, 8, 19] if groups < channels else [1, 1, 2])
    reach = zip(shape["kernel_shape"], x.shape[2:], strict=True)
    shape["dilations"] = [g.choice([1, 1, 2]) if 2 * kernel <= size else 1 for kernel, size in reach]
    op = "ConvTranspose" if g.chance(0.2) else "Conv"
    leading = [groups * per_group, channels // groups] if op == "Conv" else [channels, per_group]
    w = weight(g, leading + shape["kernel_shape"], x, 0.3)
    y = g.add(op, x, w, weight(g, [groups * per_group], x) if g.chance(0.5) else None, group=groups, **shape)
    return batch_norm(g, y) if g.chance(0.4) else y


def batch_norm(g: Graph, x: Tensor) -> Tensor:
    variance = g.operand(np.abs(g.draw([x.shape[1]], x.dtype)) + x.dtype.type(0.5))
    return g.add("BatchNormalization", x, *(weight(g, [x.shape[1]], x) for _ in range(3)), variance)


@step(3)
def pool(g: Graph) -> Tensor:
    x = filled(g, "f", 3, 5)
    op = g.choice(["MaxPool", "AveragePool", "GlobalAveragePool"])
    if op == "GlobalAveragePool":
        return g.add(op, x)
    extra = {"count_include_pad": g.randint(0, 1)} if op == "AveragePool" else {"ceil_mode": g.randint(0, 1)}
    return g.add(op, x, **window(g, x), **extra)


@step(1)
def resize(g: Graph) -> Tensor:
    x = filled(g, "f", 4, 4)
    scales = g.operand(np.array([1, 1, g.choice([1, 2, 1.5]), g.choice([2, 3])], np.float32))
    return g.add(
        "Resize",
        x,
        None,
        scales,
        mode=g.choice(["nearest", "linear"]),
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )


@step(3)
def normalize(g: Graph) -> Tensor:
    x = filled(g, "f", 2)
    op = g.choice(["LayerNormalization", "InstanceNormalization", "BatchNormalization"])
    if op == "BatchNormalization":
        return batch_norm(g, x)
    if op == "InstanceNormalization":
        if np.prod(x.shape[2:]) == 1:  # The result is the bias, which ONNX Runtime blurs with terms that cancel.
            raise UnfitError
        return g.add(op, x, weight(g, [x.shape[1]], x), weight(g, [x.shape[1]], x))
    if x.dtype == np.float64:  # The standard takes the statistics in float32, and ONNX Runtime does not.
        raise UnfitError
    axis = g.randint(1, x.rank - 1)
    return g.add(
        op, x, weight(g, x.shape[axis:], x), weight(g, x.shape[axis:], x) if g.chance(0.7) else None, axis=axis
    )


@step(2)
def spelt_out_norm(g: Graph) -> Tensor | list[Tensor]:
    x = filled(g, "f")
    axes = g.operand([g.choice([-1, -1, 0])])
    centred = g.add("Sub", x, g.add("ReduceMean", x, axes))
    variance = g.add("ReduceMean", g.add("Pow", centred, number(g, 2, x)), axes)
    y = g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, number(g, 1e-2, x))))
    return [centred, y] if g.chance(0.2) else y


@step(1)
def spelt_out_gelu(g: Graph) -> Tensor:
    x = g.pick("f")
    erf = g.add("Erf", g.add("Div", x, number(g, g.choice([2**0.5, 2**0.5, 1.5]), x)))
    return g.add("Mul", g.add("Mul", x, g.add("Add", erf, number(g, 1, x))), number(g, 0.5, x))


def grow(g: Graph, count: int) -> None:
    while count > 0:
        count -= g.attempt(g.choice(STEPS))
