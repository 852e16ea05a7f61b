"""A random graph that is evaluated as it grows, so that each node can choose operands that are valid and stable."""

import dataclasses
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

OPSET = 21
MAX_ELEMENTS = 60_000
EXTENTS = [1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 64, 67]

# Several times what another order of evaluation changes, relative to an element.
NOISE = {np.dtype(np.float16): 2e-3, np.dtype(np.float32): 2e-5, np.dtype(np.float64): 1e-12}

# These never round.
EXACT = {
    *["Abs", "Ceil", "Clip", "Compress", "Concat", "DepthToSpace", "Expand", "Flatten", "Floor", "Gather"],
    *[
        "GatherElements",
        "GatherND",
        "Identity",
        "Max",
        "MaxPool",
        "Min",
        "Neg",
        "Pad",
        "ReduceMax",
        "ReduceMin",
        "Relu",
    ],
    *["Reshape", "Round", "Sign", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "TopK", "Transpose", "Trilu"],
    *["ConcatFromSequence", "SequenceAt", "Unsqueeze", "Where"],
}


class UnfitError(Exception):
    """The step does not suit the tensors that it drew, and is dropped."""


@dataclasses.dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    value: np.ndarray
    # What it is if every node errs by some noise, and if each errs the opposite way.
    twins: tuple[np.ndarray, np.ndarray]

    @property
    def shape(self) -> list[int]:
        return list(self.value.shape)

    @property
    def rank(self) -> int:
        return self.value.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.value.dtype

    def spread(self) -> float:
        return max(np.abs(twin.astype(np.float64) - self.value).max(initial=0) for twin in self.twins)


Scope = Mapping[str, Tensor]


@dataclasses.dataclass(frozen=True)
class Unit:
    """Nodes that are evaluated as one. A loop computes those of its body again in each iteration."""

    nodes: list[onnx.NodeProto]
    compute: Callable[[Scope], list[Tensor]]


def nodes_of(units: Iterable[Unit]) -> list[onnx.NodeProto]:
    return [node for unit in units for node in unit.nodes]


def free_names(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """What the nodes and their subgraphs read, but do not define."""
    names = [name for node in nodes for name in node.input]
    for graph in [attribute.g for node in nodes for attribute in node.attribute if attribute.HasField("g")]:
        own = {value.name for value in [*graph.input, *graph.initializer]}
        names += [name for name in free_names(graph.node) if name not in own]
    defined = {"", *(name for node in nodes for name in node.output)}
    return [name for name in dict.fromkeys(names) if name not in defined]


def is_defined(node: onnx.NodeProto, scope: Scope) -> bool:
    """ONNX leaves open what a division by zero gives, and what becomes of a float that an integer cannot hold."""
    if node.op_type in ("Div", "Mod"):
        divisor = scope[node.input[1]]  # Rounding must not bring it to zero either: the twins of x / x hide that.
        return all(np.all(np.sign(twin) * np.sign(divisor.value) > 0) for twin in divisor.twins)
    if node.op_type == "Cast":
        x, to = scope[node.input[0]].value, helper.tensor_dtype_to_np_dtype(node.attribute[0].i)
        if x.dtype.kind == "f" and to.kind in "iu":
            return bool(np.all((x > (-1 if to.kind == "u" else -99)) & (x < 99)))
    return True


def declare(name: str, value: np.ndarray, dims: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), dims)


def as_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", OPSET)])


def open_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def evaluate(nodes: list[onnx.NodeProto], scope: Scope) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each output of the last node in ONNX Runtime, from the operands and from their twins."""
    if not all(is_defined(node, scope) for node in nodes):
        raise UnfitError
    given = {name: scope[name] for name in free_names(nodes)}
    inputs = [declare(name, tensor.value, tensor.shape) for name, tensor in given.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output]
    try:
        session = open_session(as_model(helper.make_graph(nodes, "unit", inputs, outputs)))
        values = session.run(None, {name: tensor.value for name, tensor in given.items()})
        twins = [session.run(None, {name: tensor.twins[i] for name, tensor in given.items()}) for i in range(2)]
    except (runtime_errors.NotImplemented, runtime_errors.InvalidGraph, runtime_errors.InvalidArgument) as error:
        raise UnfitError from error  # Such as an element type that the operator does not take.
    except (runtime_errors.Fail, runtime_errors.RuntimeException) as error:
        raise UnfitError from error
    return list(zip(values, *twins, strict=True))


class Graph(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.numpy = np.random.default_rng(seed)
        self.units: list[Unit] = []
        self.tensors: dict[str, Tensor] = {}  # In a loop, those of the first iteration.
        self.inputs: list[Tensor] = []
        self.weights: list[Tensor] = []
        self.pool: list[Tensor] = []  # What later steps may read.
        self.names = 0
        self.depth = 0  # Of the subgraph that is growing.
        self.input_chance = self.choice([0, 0.2, 0.8])
        self.symbol_chance = self.choice([0, 0, 0.3, 1])
        self.empty_chance = self.choice([0] * 9 + [0.15])

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def extent(self) -> int:
        return 0 if self.chance(self.empty_chance) else self.choice(EXTENTS)

    def draw_shape(self, rank: int) -> list[int]:
        shape = [self.extent() for _ in range(rank)]
        while np.prod(shape) > MAX_ELEMENTS // 8:
            shape[self.randrange(rank)] = self.choice([1, 2, 3])
        return shape

    def draw(self, shape: Sequence[int], dtype: np.dtype, scale: float = 1) -> np.ndarray:
        if dtype.kind == "f":
            return np.asarray(self.numpy.normal(size=shape) * scale, dtype)
        return np.asarray(
            self.numpy.integers(-9 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 10, shape), dtype
        )

    def operand(self, value: object, dtype: object = None, *, as_input: bool | None = None) -> Tensor:
        """An initializer or an input. Lists of integers are int64."""
        array = np.asarray(value, dtype or (np.int64 if isinstance(value, list | int) else None))
        tensor = self.exact(array)
        is_input = self.chance(self.input_chance) if as_input is None else as_input
        (self.inputs if is_input else self.weights).append(tensor)
        return tensor

    def exact(self, value: np.ndarray) -> Tensor:
        return self.alias(Tensor("", value, (value, value)))

    def alias(self, tensor: Tensor) -> Tensor:
        """The same under a new name, which the caller must define."""
        name = self.new_name()
        self.tensors[name] = dataclasses.replace(tensor, name=name)
        return self.tensors[name]

    def new_name(self) -> str:
        self.names += 1
        return f"t{self.names}"

    def pick(self, kinds: str = "fiub", fits: Callable[[Tensor], bool] = lambda _: True) -> Tensor:
        """Mostly the newest tensor, which makes chains, and otherwise any, which shares them."""
        candidates = [tensor for tensor in self.pool if tensor.dtype.kind in kinds and fits(tensor)]
        if not candidates:
            raise UnfitError
        return candidates[-1] if self.chance(0.65) else self.choice(candidates)

    def add(self, op: str, *operands: Tensor | None, **attributes: object) -> Tensor:
        return self.add_many(op, 1, *operands, **attributes)[0]

    def add_many(self, op: str, count: int, *operands: Tensor | None, **attributes: object) -> list[Tensor]:
        return self.add_together([self.node(op, count, *operands, **attributes)])

    def node(self, op: str, count: int, *operands: Tensor | str | None, **attributes: object) -> onnx.NodeProto:
        names = [operand.name if isinstance(operand, Tensor) else operand or "" for operand in operands]
        return helper.make_node(op, names, [self.new_name() for _ in range(count)], **attributes)

    def add_together(self, nodes: list[onnx.NodeProto]) -> list[Tensor]:
        """Gives the outputs of the last node. The others must not round, and may give sequences or infinities."""

        def compute(scope: Scope) -> list[Tensor]:
            results = zip(nodes[-1].output, evaluate(nodes, scope), strict=True)
            return [self.settle(nodes[-1].op_type, name, *values) for name, values in results]

        return self.add_unit(Unit(nodes, compute))

    def add_unit(self, unit: Unit) -> list[Tensor]:
        results = unit.compute(self.tensors)
        self.units.append(unit)
        self.tensors.update({tensor.name: tensor for tensor in results})
        return results

    def settle(self, op: str, name: str, value: np.ndarray, up: np.ndarray, down: np.ndarray) -> Tensor:
        """Refuses a result that is large, or that rounding could change by much."""
        if value.size > MAX_ELEMENTS or value.ndim > 6 or not value.shape == up.shape == down.shape:
            raise UnfitError
        if value.dtype.kind != "f":
            if not (np.array_equal(value, up) and np.array_equal(value, down)):
                raise UnfitError
            return Tensor(name, value, (value, value))
        scale = float(np.abs(value).max(initial=0))
        if not scale < 1e4:
            raise UnfitError
        if op not in EXACT:
            # An element strays on as it began, or one node's noise could cancel another's in all that a result keeps.
            signs = np.where(up == value, self.numpy.choice([-1, 1], value.shape), np.sign(up - value))
            noise = NOISE[value.dtype] * signs * (np.abs(value.astype(np.float64)) + max(scale, 1e-2) / 8)
            up, down = np.asarray(up + noise, value.dtype), np.asarray(down - noise, value.dtype)
        tensor = Tensor(name, value, (up, down))
        if not tensor.spread() <= max(scale, 1e-2) * max(0.01, 20 * NOISE[value.dtype]):
            raise UnfitError
        return tensor

    def attempt(self, step: Callable[["Graph"], Tensor | list[Tensor]]) -> bool:
        lists: list[list[Any]] = [self.units, self.inputs, self.weights]
        lengths = [len(items) for items in lists]
        try:
            results = step(self)
        except UnfitError:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            return False
        self.pool += results if isinstance(results, list) else [results]
        return True

    def finish(self) -> tuple[onnx.ModelProto, list[Tensor]]:
        """The outputs are the tensors that nothing reads, and a few others."""
        read = {name for unit in self.units for name in free_names(unit.nodes)}
        outputs = [tensor for tensor in self.pool if tensor.name not in read or self.chance(0.1)]

        def dims(tensor: Tensor) -> list[int | str | None]:
            # The length of a list of axes or sizes gives a rank, so it stays fixed.
            is_list = tensor.dtype == np.int64 and tensor.rank == 1
            chance = 0 if is_list else self.symbol_chance
            return [
                self.choice([f"n{size}", f"n{size}", None]) if self.chance(chance) else size for size in tensor.shape
            ]

        graph = helper.make_graph(
            nodes_of(self.units),
            "random",
            [declare(tensor.name, tensor.value, dims(tensor)) for tensor in self.inputs],
            [declare(tensor.name, tensor.value, [None] * tensor.rank) for tensor in outputs],
            [numpy_helper.from_array(tensor.value, tensor.name) for tensor in self.weights],
        )
        return as_model(graph), outputs
