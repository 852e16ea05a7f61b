"""If, Loop and Scan. Their bodies grow by the same steps as the graph around them, and read its tensors.

ONNX Runtime gives the results. Their twins come from following the body node by node, so that each adds its noise.
"""

import collections
import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.random_graphs.graph import Graph, Scope, Tensor, UnfitError, Unit, declare, evaluate, nodes_of
from tests.random_graphs.steps import filled, grow, number, ranked, spell, step

DEEPEST = 2
MOST_STEPS = 5


@dataclasses.dataclass(frozen=True)
class Body:
    graph: onnx.GraphProto
    units: list[Unit]

    def call(self, scope: Scope, arguments: Sequence[Tensor]) -> list[Tensor]:
        own = dict(zip([value.name for value in self.graph.input], arguments, strict=True))
        inner = collections.ChainMap(own, dict(scope))
        for unit in self.units:
            for tensor in unit.compute(inner):
                # Steps that need elements have seen only those of the first iteration.
                if tensor.value.size == 0 and tensor.name in scope and scope[tensor.name].value.size > 0:
                    raise UnfitError
                own[tensor.name] = tensor
        return [inner[value.name] for value in self.graph.output]


def make_body(g: Graph, params: list[Tensor], build: Callable[[], list[Tensor]]) -> Body:
    """`build` adds the nodes, and gives the results. Some of its weights become the subgraph's own initializers."""
    if g.depth == DEEPEST:
        raise UnfitError
    outer, first_weight = (g.units, g.pool, g.depth), len(g.weights)
    g.units, g.pool, g.depth = [], g.pool + params, g.depth + 1
    try:
        results: list[Tensor] = []
        for tensor in build():
            is_own = any(tensor.name in node.output for node in nodes_of(g.units))
            results.append(tensor if is_own and tensor not in results else g.add("Identity", tensor))
        units = g.units
    finally:
        g.units, g.pool, g.depth = outer
    weights = [g.weights.pop() for _ in range(g.randint(0, len(g.weights) - first_weight))]
    inputs, outputs = ([declare(t.name, t.value, [None] * t.rank) for t in tensors] for tensors in (params, results))
    initializers = [numpy_helper.from_array(tensor.value, tensor.name) for tensor in weights]
    return Body(helper.make_graph(nodes_of(units), g.new_name(), inputs, outputs, initializers), units)


def add_control(g: Graph, node: onnx.NodeProto, follow: Callable[[Scope], list[Tensor]]) -> list[Tensor]:
    def compute(scope: Scope) -> list[Tensor]:
        followed = follow(scope)
        results = zip(node.output, evaluate([node], scope), followed, strict=True)
        return [g.settle("Identity", name, value, *tensor.twins) for name, (value, _, _), tensor in results]

    return g.add_unit(Unit([node], compute))


def rearranged(change: Callable[..., np.ndarray], *tensors: Tensor) -> Tensor:
    up, down = (np.asarray(change(*(tensor.twins[i] for tensor in tensors))) for i in range(2))
    return Tensor("", np.asarray(change(*(tensor.value for tensor in tensors))), (up, down))


def stacked(tensors: list[Tensor], axis: int = 0) -> Tensor:
    if len({tensor.value.shape for tensor in tensors}) != 1:
        raise UnfitError
    return rearranged(lambda *arrays: np.stack(arrays, axis), *tensors)


def newest(g: Graph, fits: Callable[[Tensor], bool]) -> Tensor:
    return next(tensor for tensor in reversed(g.pool) if fits(tensor))


def successor(g: Graph, state: Tensor) -> Tensor:
    """The next value of something that a loop carries."""
    tensor = newest(g, lambda other: (other.shape, other.dtype) == (state.shape, state.dtype))
    return g.add(g.choice(["Add", "Sub", "Max"]), state, tensor) if state.dtype != bool and g.chance(0.5) else tensor


def condition(g: Graph) -> Tensor:
    """A constant or an input, a fact about a size, or one about data."""
    kind = g.randrange(3)
    if kind == 0:
        return g.operand(np.array(g.chance(0.5)))
    if kind == 1:
        return g.add("Greater", g.add("Size", g.pick()), g.operand(g.choice([0, 8, 100])))
    x = filled(g, "fi")
    return g.add("Greater", g.add("ReduceMax", x, keepdims=0), number(g, 2, x))


@step(4)
def branch(g: Graph) -> list[Tensor]:
    """The branches agree in types and ranks, but not in extents."""
    test, likes = condition(g), [g.pick() for _ in range(g.randint(1, 2))]

    def build() -> list[Tensor]:
        grow(g, g.randint(0, 3))
        return [[t for t in g.pool if (t.rank, t.dtype) == (like.rank, like.dtype)][-1] for like in likes]

    taken, other = make_body(g, [], build), make_body(g, [], build)
    node = g.node("If", len(likes), test, then_branch=taken.graph, else_branch=other.graph)
    return add_control(g, node, lambda scope: (taken if scope[test.name].value else other).call(scope, []))


@step(4)
def loop(g: Graph) -> list[Tensor]:
    """It ends by its count, by its condition or by either. What it carries may lengthen."""
    starts = [g.pick() for _ in range(g.randint(1, 2))]
    has_count, has_condition = g.choice([(True, False), (True, True), (False, True)])
    count = g.operand(g.randint(0, MOST_STEPS - 1)) if has_count else None
    enters = g.operand(np.array(g.chance(0.9))) if has_condition else None
    stacks = int((count is None or count.value > 0) and (enters is None or enters.value) and g.chance(0.6))
    index, goes_on, carried = g.exact(np.array(0)), g.exact(np.array(True)), [g.alias(x) for x in starts]

    def build() -> list[Tensor]:
        goes = g.add("Less", index, g.operand(g.randint(0, 3))) if has_condition else goes_on
        if carried[-1].dtype != bool and g.chance(0.4):
            counted = g.add("Cast", index, to=helper.np_dtype_to_tensor_dtype(carried[-1].dtype))
            g.pool.append(g.add("Add", carried[-1], counted))
        grow(g, g.randint(1, 3))
        following = [successor(g, state) for state in carried]
        if starts[0].rank > 0 and g.chance(0.3):
            following[0] = g.add("Concat", following[0], starts[0], axis=g.randrange(starts[0].rank))
        return [goes, *following, *g.pool[-1:] * stacks]

    body = make_body(g, [index, goes_on, *carried], build)

    def follow(scope: Scope) -> list[Tensor]:
        states, rows = [scope[x.name] for x in starts], []
        goes = enters is None or bool(enters.value)
        for i in range(int(count.value) if count else MOST_STEPS):
            if not goes:
                break
            test, *results = body.call(scope, [g.exact(np.array(i)), goes_on, *states])
            goes, states = bool(test.value), results[: len(starts)]
            rows.append(results[-1])
        return [*states, stacked(rows)] if stacks else states

    return add_control(g, g.node("Loop", len(starts) + stacks, count, enters, *starts, body=body.graph), follow)


@step(3)
def scan(g: Graph) -> list[Tensor]:
    x = g.pick(fits=lambda tensor: any(1 <= size <= MOST_STEPS for size in tensor.shape))
    axis = g.choice([axis for axis, size in enumerate(x.shape) if 1 <= size <= MOST_STEPS])
    reads_back, writes_back = g.randint(0, 1), g.randint(0, 1)

    def row_of(whole: Tensor, i: int) -> Tensor:
        return rearranged(lambda array: array.take(-1 - i if reads_back else i, axis), whole)

    row = g.alias(row_of(x, 0))
    start = g.operand(g.draw(row.shape, x.dtype)) if g.chance(0.7) else ranked(g, least=0)
    state = g.alias(start)

    def build() -> list[Tensor]:
        grow(g, g.randint(1, 3))
        return [successor(g, state), g.pool[-1]]

    body = make_body(g, [state, row], build)
    rank = len(body.graph.output[1].type.tensor_type.shape.dim) + 1
    output_axis = spell(g, g.randrange(rank), rank)

    def follow(scope: Scope) -> list[Tensor]:
        current, whole, rows = scope[start.name], scope[x.name], []
        if whole.shape != x.shape or current.shape != start.shape or whole.value.size == 0:
            raise UnfitError
        for i in range(x.shape[axis]):
            current, result = body.call(scope, [current, row_of(whole, i)])
            rows.append(result)
            # ONNX Runtime divides by zero when it reverses or transposes an empty output.
            if current.shape != start.shape or result.value.size == 0:
                raise UnfitError
        return [current, stacked(rows[:: -1 if writes_back else 1], output_axis)]

    node = g.node(
        "Scan",
        2,
        start,
        x,
        body=body.graph,
        num_scan_inputs=1,
        scan_input_axes=[spell(g, axis, x.rank)],
        scan_input_directions=[reads_back],
        scan_output_axes=[output_axis],
        scan_output_directions=[writes_back],
    )
    return add_control(g, node, follow)
