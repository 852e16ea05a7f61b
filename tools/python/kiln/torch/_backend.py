"""The back end of `torch.compile`.

AOTAutograd makes a functional graph of what Dynamo has captured, and applies its changes to the inputs afterwards. The
weights are inputs of that graph, and it serves every instance of a module. So Kiln compiles it when it is called, once
for each set of weights.
"""

import inspect
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from kiln._compile import compile
from kiln._model import Model
from kiln.errors import UnsupportedError
from kiln.torch._convert.call import name_of
from kiln.torch._importer import Input, Role, import_graph, tensor_identity
from kiln.torch._operators import Operators
from kiln.torch._views import split_off_views
from kiln.torch._weights import Snapshot

_COMPILE_OPTIONS = inspect.signature(compile).parameters.keys() - {"model"}
_NEEDS_GRADIENTS = "it needs gradients. For inference, call the model within `torch.no_grad()`"


class FallbackWarning(UserWarning):
    """A graph runs in eager PyTorch, since Kiln cannot compile it."""


@dataclass(frozen=True)
class _Settings:
    operators: Operators
    falls_back: bool
    weight_sets: int
    compile_options: dict[str, Any]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "_Settings":
        rest = dict(options)
        own = Operators(rest.pop("converters", None)), rest.pop("fallback", True), rest.pop("weight_sets", 8)
        if unknown := sorted(rest.keys() - _COMPILE_OPTIONS):
            raise TypeError(f"Kiln's back end has no option {unknown[0]!r}")
        return cls(*own, rest)

    def give_up(self, reason: object) -> None:
        if not self.falls_back:
            raise UnsupportedError(f"Kiln cannot compile a graph: {reason}")
        warnings.warn(f"Kiln leaves a graph to eager PyTorch: {reason}", FallbackWarning, stacklevel=1)


def backend(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="kiln")` calls. It compiles for inference on the CPU.

    Args:
        module: A graph from Dynamo.
        example_inputs: Its inputs.
        options: Those of `kiln.compile`, and:
            `converters`, as for `from_exported_program`;
            `fallback`, which if False makes an error of each `FallbackWarning`;
            `weight_sets`, how many times (8) a graph is compiled with weights as constants. Any further weights
            are inputs, which is slower.
        mode: Has no effect.
    """
    # These take seconds to import, and importing a program needs neither.
    from torch._decomp import core_aten_decompositions
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_func

    settings = _Settings.of(options or {})
    if reason := _obstacle(module, example_inputs):
        settings.give_up(reason)
        eager: Callable[..., Any] = module.forward
        return eager

    # `_obstacle` sees only the results. A graph may also need gradients for an input that it changes.
    def forward(graph: torch.fx.GraphModule, inputs: Sequence[Any]) -> Any:
        settings.give_up(_NEEDS_GRADIENTS)
        return make_boxed_func(graph.forward)

    compiled: Callable[..., Any] = aot_autograd(
        inference_compiler=lambda graph, inputs: _Graph(graph, settings),
        fw_compiler=forward,
        bw_compiler=lambda graph, inputs: make_boxed_func(graph.forward),
        decompositions=settings.operators.decompositions(core_aten_decompositions()),
    )(module, example_inputs)
    return compiled


def _obstacle(module: torch.fx.GraphModule, example_inputs: Sequence[Any]) -> str | None:
    traced = [node.meta.get("example_value") for node in module.graph.nodes]
    for value in (*example_inputs, *traced):
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            return f"it has a tensor on {value.device}"
    results = [node for node in module.graph.output_node().all_input_nodes if node.op != "placeholder"]
    if any(getattr(node.meta.get("example_value"), "grad_fn", None) for node in results):
        return _NEEDS_GRADIENTS
    return None


class _Graph:
    """Takes a list of inputs, as AOTAutograd calls it."""

    _boxed_call = True

    def __init__(self, module: torch.fx.GraphModule, settings: _Settings) -> None:
        self._module = module
        self._settings = settings
        self._placeholders = module.graph.find_nodes(op="placeholder")
        used = [position for position, node in enumerate(self._placeholders) if node.users]
        traced = torch._guards.TracingContext.get().fw_metadata
        weights = set(traced.static_input_indices) - set(traced.mutated_inp_runtime_indices)
        self._weights = [position for position in used if position in weights and self._may_be_constant(position)]
        # Results are torch tensors if the first input is one.
        self._used = sorted(used, key=lambda position: not isinstance(self._example(position), torch.Tensor))
        self._others = [position for position in self._used if position not in self._weights]
        self._specialised: dict[tuple[int, ...], tuple[Snapshot, Model]] = {}  # By the weights' identities.
        self._specialisations = 0
        self._general: Model | None = None
        self._is_eager = False
        self._compiling = threading.Lock()
        try:
            settings.operators.require_all(module.graph)
            self._computed, self._finish = split_off_views(module.graph)
        except UnsupportedError as error:
            self._give_up(error)
        else:
            self._is_eager = not self._computed or not used

    def __call__(self, inputs: list[Any]) -> Any:
        if not self._is_eager:
            try:
                model, positions = self._model_for(inputs)
            except UnsupportedError as error:
                self._give_up(error)
            else:
                arguments = [inputs[position] for position in positions]
                if not isinstance(arguments[0], torch.Tensor):
                    arguments[0] = torch.tensor(arguments[0], dtype=getattr(torch, model.inputs[0].dtype), device="cpu")
                return self._finish(inputs, model.run(arguments))
        return self._module(*inputs)

    def _give_up(self, error: UnsupportedError) -> None:
        self._settings.give_up(error)
        self._is_eager = True

    def _example(self, position: int) -> Any:
        return self._placeholders[position].meta.get("val")

    def _may_be_constant(self, position: int) -> bool:
        example = self._example(position)
        if not isinstance(example, torch.Tensor) or example.layout != torch.strided:
            return False
        # Checking a whole table would cost far more than looking up its rows.
        is_table = all("embedding" in name_of(user.target) for user in self._placeholders[position].users)
        return not is_table and all(isinstance(extent, int) for extent in example.shape)

    def _model_for(self, inputs: list[Any]) -> tuple[Model, list[int]]:
        """And the positions of the inputs that it takes."""
        weights = [inputs[position] for position in self._weights]
        key = tuple(map(id, weights))
        if (found := self._specialised.get(key)) and found[0].matches(weights):
            return found[1], self._others
        with self._compiling:
            if (found := self._specialised.get(key)) and found[0].matches(weights):
                return found[1], self._others
            self._specialised.pop(key, None)
            if weights and self._others and self._specialisations < self._settings.weight_sets:
                self._specialisations += 1
                threads = self._settings.compile_options.get("threads")
                snapshot = Snapshot(weights, threads, on_death=lambda: self._specialised.pop(key, None))
                model = self._compile(self._others, dict(zip(self._weights, weights, strict=True)))
                self._specialised[key] = snapshot, model
                return model, self._others
            if self._general is None:
                self._general = self._compile(self._used, {})
            return self._general, self._used

    def _compile(self, positions: list[int], weights: Mapping[int, torch.Tensor]) -> Model:
        graph = self._module.graph
        inputs = [Input(self._placeholders[position].name, [self._placeholders[position]]) for position in positions]
        constants = {self._placeholders[position]: constant for position, constant in weights.items()}
        constants |= {node: getattr(self._module, node.target) for node in graph.find_nodes(op="get_attr", sort=True)}
        tied = defaultdict(list)
        for node, constant in constants.items():
            tied[tensor_identity(constant)].append(node)
        inputs += [Input(nodes[0].name, nodes, Role.CONSTANT, constants[nodes[0]]) for nodes in tied.values()]
        module = import_graph(graph, inputs, self._computed, self._settings.operators)
        return compile(module, **self._settings.compile_options)
