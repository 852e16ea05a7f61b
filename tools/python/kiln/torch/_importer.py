"""From a functional graph of ATen operators to a Kiln module."""

import enum
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from kiln._module import Module, PrimFunc, parse
from kiln._objects import Expr, TensorType, Value, resolved
from kiln.errors import CompileError, UnsupportedError
from kiln.relax import BlockBuilder
from kiln.script import R
from kiln.torch._convert.call import Call
from kiln.torch._convert.scalar import LEAST_INTEGER, to_size
from kiln.torch._convert.tensors import dtype_name, require_supported, reshape, size_of, tensor
from kiln.torch._detached import is_detached
from kiln.torch._operators import Operators
from kiln.torch._symbols import Symbols, static


class Role(enum.Enum):
    INPUT = enum.auto()
    STATE = enum.auto()  # An input that a run writes.
    CONSTANT = enum.auto()


@dataclass(frozen=True)
class Input:
    """What one or more placeholders stand for."""

    name: str
    nodes: Sequence[torch.fx.Node]
    role: Role = Role.INPUT
    constant: Any = None

    @property
    def example(self) -> Any:
        return self.nodes[0].meta["val"]


def tensor_identity(weights: torch.Tensor) -> object:
    """Equal for tied weights, even where they are two objects."""
    return weights.untyped_storage()._cdata, weights.storage_offset(), weights.shape, weights.stride(), weights.dtype


def import_graph(
    graph: torch.fx.Graph,
    inputs: Sequence[Input],
    outputs: Sequence[Any],
    operators: Operators,
    *,
    updates: Mapping[torch.fx.Node, torch.fx.Node] | None = None,
    ranges: Mapping[Any, Any] | None = None,
    check_inputs: Callable[[Mapping[torch.fx.Node, Any], Symbols], None] | None = None,
) -> Module:
    """The graph must have passed `operators.require_all`.

    `updates` has the new contents of each placeholder that is state, and `ranges` the bounds of symbols.
    """
    builder = BlockBuilder()
    symbols = Symbols(builder, ranges or {})
    for given in inputs:
        if given.role != Role.CONSTANT and isinstance(given.example, torch.Tensor):
            for axis, extent in enumerate(given.example.shape):
                symbols.name(extent, otherwise=f"{given.nodes[0].name}_{axis}")
    with builder.function("main", bounds=symbols.bounds):
        importer = _Importer(builder, symbols, operators)
        importer.add_inputs(inputs)
        if check_inputs is not None:
            check_inputs(importer.values, symbols)
        for node in graph.nodes:
            if node.op == "call_function":
                importer.add_call(node)
        for placeholder, contents in (updates or {}).items():
            importer.store(placeholder, contents)
        builder.emit_func_output([importer.result(output) for output in outputs])
    return builder.get()


class _Importer:
    def __init__(self, builder: BlockBuilder, symbols: Symbols, operators: Operators) -> None:
        self._builder = builder
        self._symbols = symbols
        self._operators = operators
        self._states: dict[torch.fx.Node, Value] = {}
        self.values: dict[torch.fx.Node, Any] = {}

    def add_inputs(self, inputs: Sequence[Input]) -> None:
        # Sizes are read last, so that a symbol is the extent of a tensor wherever it can be.
        params = [(given, self._add_param(given)) for given in inputs if given.role != Role.CONSTANT]
        for given, param in params:
            if given.role == Role.STATE:
                self._states |= dict.fromkeys(given.nodes, param)
                param = R.read_state(param)
            self.values |= dict.fromkeys(
                given.nodes, param if isinstance(given.example, torch.Tensor) else self._read(given, param)
            )
        self._symbols.relate_inputs()
        for given in inputs:
            if given.role == Role.CONSTANT and any(node.users for node in given.nodes):
                self.values |= dict.fromkeys(given.nodes, _constant(given))

    def add_call(self, node: torch.fx.Node) -> None:
        R.sources(node.name)
        if node.target is operator.getitem:
            self.values[node] = self._item(node)
            return
        arguments = _by_position(node)
        examples = torch.fx.node.map_arg(arguments, lambda argument: argument.meta.get("val"))
        call = Call(node, self._builder, tuple(examples), self._symbols)
        try:
            result = self._operators.converter(node.target)(
                call, *torch.fx.node.map_arg(arguments, self.values.__getitem__)
            )
            result = self._conformed(call, result, node.meta.get("val"))
            self.values[node] = _detached(result) if is_detached(node) else result
        except (CompileError, UnsupportedError) as error:
            # PyTorch has accepted the call, so what one of our own converters cannot build is a gap of ours.
            kind = type(error) if self._operators.is_users(node.target) else UnsupportedError
            raise kind(f"{_describe(node)}: {error}") from None

    def store(self, placeholder: torch.fx.Node, contents: torch.fx.Node) -> None:
        state = self._states[placeholder]
        new = tensor(self.values[contents], state.dtype)
        R.call_tir_inplace(_store_kernel(state.dtype), [new, state], [1], state.type, [size_of(state.shape)])

    def result(self, output: Any) -> Any:
        value = self.values[output] if isinstance(output, torch.fx.Node) else output
        if isinstance(value, Value):
            return value
        if not isinstance(value, bool | int | float | Expr):
            raise UnsupportedError(f"a result must be a tensor or a number, not {value!r}")
        natural = "bool" if isinstance(value, bool) else "float64" if isinstance(value, float) else "int64"
        return tensor(value, value.dtype if isinstance(value, Expr) else natural)

    def _add_param(self, given: Input) -> Value:
        example = given.example
        if not isinstance(example, torch.Tensor):
            kinds = {torch.SymBool: "bool", torch.SymInt: "int64", torch.SymFloat: "float64"}
            return self._builder.add_param(given.name, TensorType((), kinds[type(example)]))
        _require_plain(given.name, example)
        shape = [self._symbols.declare(extent) for extent in example.shape]
        param = self._builder.add_param(
            given.name, TensorType(shape, dtype_name(example.dtype), given.role == Role.STATE)
        )
        for extent, own in zip(example.shape, param.shape, strict=True):
            self._symbols.define_input(extent, own)
        return param

    def _read(self, given: Input, param: Value) -> Any:
        if not isinstance(given.example, torch.SymInt):
            return to_size(param)
        if not self._symbols.is_never_negative(given.example):
            size = to_size(param, LEAST_INTEGER)
        else:
            size = to_size(param, 0)
            self._symbols.check_input(given.example, size, given.name)
        self._symbols.define(given.example, size)
        known = self._symbols.translate(given.example)
        return size if known is None else known

    def _item(self, node: torch.fx.Node) -> Any:
        producer, position = node.args
        item = self.values[producer][position]
        if item is None and node.users:
            raise UnsupportedError(f"{_describe(producer)}: its result {position} is not supported")
        return item

    def _conformed(self, call: Call, result: Any, example: Any) -> Any:
        """Holds a converter's result against PyTorch's. None stands for one that it cannot give."""
        result = resolved(result)
        if isinstance(example, tuple | list):
            if not isinstance(result, tuple | list) or len(result) != len(example):
                raise CompileError(f"its converter must give {len(example)} results, but gave {result!r}")
            return [
                None if ours is None else self._conformed(call, ours, theirs)
                for ours, theirs in zip(result, example, strict=True)
            ]
        if not isinstance(example, torch.Tensor):
            result = self._builder.simplify(result) if isinstance(result, Expr) else result
            self._symbols.define(example, result)
            return result
        expected = f"{dtype_name(example.dtype)}[{', '.join(map(str, example.shape))}]"
        mismatch = CompileError(f"PyTorch gives {expected}, but its converter gave {result!r}")
        if not isinstance(result, Value) or (result.dtype, result.ndim) != (dtype_name(example.dtype), example.ndim):
            raise mismatch
        shape = list(result.shape)
        for axis, (ours, theirs) in enumerate(zip(result.shape, example.shape, strict=True)):
            self._symbols.define(theirs, ours)
            traced = self._symbols.translate(theirs)
            if traced is not None and ours != traced and self._builder.simplify(ours == traced) is False:
                raise mismatch
            # Tracing has assumed that sizes are large: to it, x[:2] has two rows.
            if (number := static(theirs)) is not None and ours != number:
                call.require(ours == number, f"axis {axis} has {{}} elements, but was traced with {number}", ours)
                shape[axis] = number
            elif traced is not None and ours != traced and self._operators.is_users(call.node.target):
                call.require(ours == traced, f"a converter gave axis {axis} {{}} elements, not {{}}", ours, traced)
        return reshape(result, shape)


def _detached(result: Any) -> Any:
    if isinstance(result, list):
        return [_detached(item) for item in result]
    return R.detach(result) if isinstance(result, Value) and "float" in result.dtype else result


def _by_position(node: torch.fx.Node) -> tuple[Any, ...]:
    if not isinstance(node.target, torch._ops.OpOverload):
        return (*node.args, *node.kwargs.values())
    rest = node.target._schema.arguments[len(node.args) :]
    return (*node.args, *(node.kwargs.get(argument.name, argument.default_value) for argument in rest))


def _describe(node: torch.fx.Node) -> str:
    places = [line.strip() for line in (node.stack_trace or "").splitlines() if line.lstrip().startswith("File ")]
    return f"{node.name} ({node.target}{f', from {places[-1]}' if places else ''})"


def _require_plain(name: str, example: torch.Tensor) -> None:
    if example.layout != torch.strided or example.is_nested:
        raise UnsupportedError(f"`{name}` is a sparse or nested tensor")


def _constant(given: Input) -> Any:
    if not isinstance(given.constant, torch.Tensor):
        return given.constant
    _require_plain(given.name, given.constant)
    if given.constant.is_meta:
        raise CompileError(f"`{given.name}` has no data: load the weights, or pass keep_params_as_input=True")
    require_supported(given.constant.dtype)
    return R.const(given.constant.detach().cpu().resolve_neg())


@functools.cache
def _store_kernel(dtype: str) -> PrimFunc:
    kernel: PrimFunc = parse(f"""
@T.prim_func
def store[n](New: T.Buffer((n,), "{dtype}"), State: T.Buffer((n,), "{dtype}")):
    for i in range(n):
        State[i] = New[i]
""")["store"]
    return kernel
