"""Importing what `torch.export` gives."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, InputSpec, OutputKind

from kiln._module import Module
from kiln.errors import UnsupportedError
from kiln.torch._convert.call import Converter
from kiln.torch._detached import mark_detached
from kiln.torch._guards import require_guards
from kiln.torch._importer import Input, Role, import_graph, tensor_identity
from kiln.torch._operators import Operators
from kiln.torch._symbols import Symbols

_WEIGHTS = (InputKind.PARAMETER, InputKind.BUFFER)
_MUTATIONS = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION, OutputKind.USER_INPUT_MUTATION)


def from_exported_program(
    program: ExportedProgram,
    *,
    keep_params_as_input: bool = False,
    converters: Mapping[Any, Converter] | None = None,
) -> Module:
    """Imports a program as a module with the function `main`.

    Nested inputs and outputs are flattened. Inputs that the export has fixed, such as floats, strings and None, are
    left out, and so are outputs that are None. Other numbers are tensors of rank 0.

    Args:
        program: From `torch.export.export` or `torch.export.load`. It need not be decomposed.
        keep_params_as_input: Parameters and buffers follow the other inputs, as `parameters_of` lists them, instead
            of becoming constants.
        converters: For operators, given as such or by name, functions `(call, *arguments)` that build their results
            with `R`. They get a `Call`, and every argument of the operator's schema by position.

    Raises:
        UnsupportedError: The program needs something that Kiln lacks. The message lists all the missing operators.
    """
    if not isinstance(program, ExportedProgram):
        raise TypeError(f"expected a program from torch.export.export, got {type(program).__name__}")
    operators = Operators(converters)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)  # PyTorch's copies of its own objects.
        plain = program.run_decompositions(operators.decompositions(torch.export.default_decompositions()))
    operators.require_all(plain.graph)
    mark_detached(plain.graph, program.graph)
    placeholders = list(zip(plain.graph_signature.input_specs, plain.graph.find_nodes(op="placeholder"), strict=True))
    outputs, updates = _outputs(plain, placeholders)
    users = [node for spec, node in placeholders if spec.kind == InputKind.USER_INPUT]
    inputs = [_user_input(spec, node, node in updates) for spec, node in placeholders if node in users]
    inputs += _weights(plain, placeholders, updates, list(parameters_of(program)) if keep_params_as_input else [])

    def check_inputs(values: Mapping[torch.fx.Node, Any], symbols: Symbols) -> None:
        guards = [*program._guards_code, *plain._guards_code]
        require_guards(program, guards, [values.get(node) for node in users], symbols)

    ranges = plain.range_constraints
    return import_graph(
        plain.graph, inputs, outputs, operators, updates=updates, ranges=ranges, check_inputs=check_inputs
    )


def parameters_of(program: ExportedProgram) -> dict[str, torch.Tensor]:
    """The parameters and buffers, in the order and by the names of the inputs that `keep_params_as_input` makes.

    Tied weights appear once, under their first name.
    """
    first: dict[object, tuple[str, torch.Tensor]] = {}
    for spec in program.graph_signature.input_specs:
        if spec.kind in _WEIGHTS:
            weights = _tensor_of(program, spec)
            first.setdefault(tensor_identity(weights), (spec.target, weights.detach()))
    return dict(first.values())


def _tensor_of(program: ExportedProgram, spec: InputSpec) -> torch.Tensor:
    if spec.kind not in (*_WEIGHTS, InputKind.CONSTANT_TENSOR):
        raise UnsupportedError(f"the input `{spec.arg.name}` is a {spec.kind.name.lower()}, which is not supported")
    weights = (program.state_dict if spec.target in program.state_dict else program.constants)[spec.target]
    if weights.layout != torch.strided or torch.utils._python_dispatch.is_traceable_wrapper_subclass(weights):
        raise UnsupportedError(f"`{spec.target}` is not a plain, dense tensor")
    return weights


def _user_input(spec: InputSpec, node: torch.fx.Node, is_written: bool) -> Input:
    if isinstance(spec.arg, ConstantArgument):
        return Input(node.name, [node], Role.CONSTANT, spec.arg.value)
    if not isinstance(node.meta["val"], torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool):
        raise UnsupportedError(f"the input `{node.name}` is neither a tensor nor a number")
    return Input(node.name, [node], Role.STATE if is_written else Role.INPUT)


def _weights(
    program: ExportedProgram,
    placeholders: list[tuple[InputSpec, torch.fx.Node]],
    updates: Mapping[torch.fx.Node, torch.fx.Node],
    kept: list[str],
) -> list[Input]:
    tied: dict[object, list[tuple[InputSpec, torch.fx.Node]]] = defaultdict(list)
    for spec, node in placeholders:
        if spec.kind != InputKind.USER_INPUT:
            tied[tensor_identity(_tensor_of(program, spec))].append((spec, node))
    positions = {name: position for position, name in enumerate(kept)}
    inputs = []
    for group in tied.values():
        specs, nodes = zip(*group, strict=True)
        name = next((spec.target for spec in specs if spec.target in positions), specs[0].target)
        is_written = any(node in updates for node in nodes)
        if is_written and name not in positions:
            raise UnsupportedError(
                f"the program changes `{name}`. For state such as a cache, which must be a registered buffer, compile "
                "kiln.torch.from_exported_program(program, keep_params_as_input=True). If it is not meant to change, "
                "the model may lack `eval()`"
            )
        role = Role.STATE if is_written else Role.INPUT if name in positions else Role.CONSTANT
        inputs.append(Input(name, nodes, role, _tensor_of(program, specs[0])))
    return sorted(inputs, key=lambda given: positions.get(given.name, len(positions)))


def _outputs(
    program: ExportedProgram, placeholders: list[tuple[InputSpec, torch.fx.Node]]
) -> tuple[list[Any], dict[torch.fx.Node, torch.fx.Node]]:
    """The user's results, and the new contents of what the program changes."""
    by_target = {(spec.kind == InputKind.USER_INPUT, spec.target or node.name): node for spec, node in placeholders}
    outputs, updates = [], {}
    for spec, output in zip(program.graph_signature.output_specs, program.graph.output_node().args[0], strict=True):
        if spec.kind in _MUTATIONS:
            updates[by_target[spec.kind == OutputKind.USER_INPUT_MUTATION, spec.target]] = output
        elif spec.kind != OutputKind.USER_OUTPUT:
            raise UnsupportedError(f"an output is a {spec.kind.name.lower()}, which is not supported")
        elif output is not None:
            outputs.append(output)
    return outputs, updates
