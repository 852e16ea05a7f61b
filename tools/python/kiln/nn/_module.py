"""The base of layers, and their export."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from kiln import _module
from kiln._objects import Operand, TensorType, Value, to_native
from kiln.errors import CompileError
from kiln.relax._builder import BlockBuilder, emit_te
from kiln.relax._draft import Draft


class Parameter(Operand):
    """A weight. With `data` it is exported as a constant, and without as an input."""

    def __init__(self, shape: Sequence[int], dtype: str = "float32", data: Any = None) -> None:
        self.shape = tuple(shape)
        self.dtype: str = to_native(dtype)
        self.data = data

    def _mismatch(self, data: Any) -> str | None:
        given = str(data.dtype).removeprefix("torch."), tuple(data.shape)
        return None if given == (self.dtype, self.shape) else f"expected {self!r}, got {given[0]}{list(given[1])}"

    def _make_value(self, draft: Draft) -> Value:
        if self.data is None:
            raise CompileError(f"a parameter of {self!r} has no data, and is no attribute of the module either")
        if mismatch := self._mismatch(self.data):
            raise CompileError(f"a parameter has the wrong data: {mismatch}")
        constant: Value = draft.evaluate("_0", (self.data,))
        return constant

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Module:
    """A layer. Its parameters are those among its attributes, and those of the layers among them."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    forward: Callable[..., Any]

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Under PyTorch's names, such as `layers.0.weight`. One that is shared comes under each of its names."""
        for name, member in self._members():
            yield from _parameters_of(name, member)

    def _members(self) -> Iterator[tuple[str, object]]:
        yield from vars(self).items()

    def load_state_dict(self, state: Mapping[str, Any], *, strict: bool = True) -> None:
        """Gives the parameters their data, as NumPy arrays or torch tensors. An error changes nothing."""
        parameters = dict(self.named_parameters())
        loaded = {parameters[name] for name in state if name in parameters}
        missing = [name for name, parameter in parameters.items() if parameter not in loaded]
        unexpected = [name for name in state if name not in parameters]
        if strict and (missing or unexpected):
            raise KeyError(f"missing: {missing}; unexpected: {unexpected}")
        for name in parameters.keys() & state.keys():
            if mismatch := parameters[name]._mismatch(state[name]):
                raise ValueError(f"`{name}`: {mismatch}")
        for name in parameters.keys() & state.keys():
            parameters[name].data = state[name]

    def export(
        self, spec: Mapping[str, Mapping[str, TensorType]]
    ) -> tuple[_module.Module, list[tuple[str, Parameter]]]:
        """Traces methods into graph functions: `export({"forward": {"x": R.Tensor(("n", 784), "float32")}})`.

        `forward` becomes `main`. Returns the module, and the parameters without data, which follow each function's
        own inputs in this order.
        """
        names: dict[Parameter, str] = {}
        for name, parameter in self.named_parameters():
            if parameter.data is None:
                names.setdefault(parameter, name)
        builder = BlockBuilder()
        for method, inputs in spec.items():
            with builder.function("main" if method == "forward" else method):
                arguments = {name: builder.add_param(name, type) for name, type in inputs.items()}
                for parameter, name in names.items():
                    value = builder.add_param(name, TensorType(parameter.shape, parameter.dtype))
                    builder._open().bind(parameter, value)
                builder.emit_func_output(getattr(self, method)(**arguments))
        return builder.get(), [(name, parameter) for parameter, name in names.items()]


def _parameters_of(name: str, member: object) -> Iterator[tuple[str, Parameter]]:
    if isinstance(member, Parameter):
        yield name, member
    elif isinstance(member, Module):
        yield from ((f"{name}.{inner}", parameter) for inner, parameter in member.named_parameters())
    elif isinstance(member, tuple | list | dict):
        for key, item in member.items() if isinstance(member, dict) else enumerate(member):
            yield from _parameters_of(f"{name}.{key}", item)


def tensor_expr_op(expression: Callable[..., Any], name_hint: str, args: Sequence[Any]) -> Any:
    """Within `forward`, calls a new kernel, as `BlockBuilder.emit_te` does."""
    return emit_te(expression, args, {}, name_hint)
