"""A sequence is made, edited and read again within one step, so that later steps see only tensors."""

import numpy as np
import onnx
from onnx import helper

from tests.random_graphs.graph import Graph, Tensor, UnfitError, declare, evaluate
from tests.random_graphs.steps import filled, spell, step, weight


class Chain:
    """The nodes that have led to a sequence. Its items have the shape of `x`, but along `axis`."""

    def __init__(self, g: Graph, x: Tensor) -> None:
        self.g, self.x, self.axis = g, x, g.randrange(x.rank)
        self.code = helper.np_dtype_to_tensor_dtype(x.dtype)
        self.nodes: list[onnx.NodeProto] = []
        self.length = 0

    @property
    def name(self) -> str:
        return str(self.nodes[-1].output[0])

    def then(self, op: str, *operands: Tensor | str | None, **attributes: object) -> None:
        self.nodes.append(self.g.node(op, 1, *operands, **attributes))

    def item(self) -> Tensor:
        shape = self.x.shape
        shape[self.axis] = self.g.choice([0, 1, 2, 3, 17])
        return self.x if self.g.chance(0.5) else weight(self.g, shape, self.x)

    def position(self, count: int) -> Tensor:
        return self.g.operand(self.g.randrange(-self.length, count), self.g.choice([np.int32, np.int64]))

    def split(self) -> None:
        g, size = self.g, self.x.shape[self.axis]
        part = g.randint(1, size)
        sizes = np.diff([0, *sorted(g.randint(0, size) for _ in range(g.randint(0, 3))), size]).tolist()
        split, self.length = g.choice([(None, size), (part, -(-size // part)), (sizes, len(sizes))])
        operand = None if split is None else g.operand(split)
        self.then("SplitToSequence", self.x, operand, axis=spell(g, self.axis, self.x.rank))

    def construct(self) -> None:
        self.length = self.g.randint(1, 3)
        self.then("SequenceConstruct", *(self.item() for _ in range(self.length)))

    def start_empty(self) -> None:
        self.then("SequenceEmpty", dtype=self.code)
        self.g.choice([self.insert, self.append_in_a_loop])()

    def insert(self) -> None:
        self.then(
            "SequenceInsert", self.name, self.item(), self.position(self.length + 1) if self.g.chance(0.6) else None
        )
        self.length += 1

    def erase(self) -> None:
        if self.length > 1:
            self.then("SequenceErase", self.name, self.position(self.length) if self.g.chance(0.6) else None)
            self.length -= 1

    def map(self) -> None:
        item = self.g.new_name()
        node = self.g.node(self.g.choice(["Neg", "Abs", "Identity"]), 1, item)
        ends = [[declare(name, self.x.value, [None] * self.x.rank)] for name in (item, node.output[0])]
        self.then("SequenceMap", self.name, body=helper.make_graph([node], self.g.new_name(), *ends))

    def append_in_a_loop(self) -> None:
        g, count = self.g, self.g.randint(0 if self.length else 1, 3)
        index, goes_on, before = g.new_name(), g.new_name(), g.new_name()
        nodes = [g.node("Identity", 1, goes_on), g.node("SequenceInsert", 1, before, self.item())]
        inputs = [declare(index, np.array(0), []), declare(goes_on, np.array(True), []), self.declare(before)]
        outputs = [declare(nodes[0].output[0], np.array(True), []), self.declare(nodes[1].output[0])]
        self.then("Loop", g.operand(count), None, self.name, body=helper.make_graph(nodes, before, inputs, outputs))
        self.length += count

    def declare(self, name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_sequence_value_info(name, self.code, None)


@step(4)
def through_a_sequence(g: Graph) -> list[Tensor]:
    chain = Chain(g, filled(g))
    g.choice([chain.split, chain.split, chain.construct, chain.start_empty])()
    for _ in range(g.randint(0, 3)):
        g.choice([chain.insert, chain.erase, chain.map, chain.append_in_a_loop])()
    reader = g.choice(["SequenceAt"] * 3 + ["ConcatFromSequence"] * 4 + ["SequenceLength"])
    if reader == "ConcatFromSequence":
        new_axis = int(g.chance(0.3))
        # ONNX Runtime stacks an empty item with any others, which the standard does not allow.
        if new_axis and len({item.shape for item in evaluate(chain.nodes, g.tensors)[0][0]}) > 1:
            raise UnfitError
        chain.then(reader, chain.name, axis=spell(g, chain.axis, chain.x.rank + new_axis), new_axis=new_axis)
    else:
        chain.then(reader, chain.name, *([chain.position(chain.length)] if reader == "SequenceAt" else []))
    return g.add_together(chain.nodes)
