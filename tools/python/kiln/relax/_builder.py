"""The block builder."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np

from kiln import _arrays, _native, te
from kiln._module import Module, PrimFunc
from kiln._objects import Size, TensorType, Value, from_native, to_native, writer
from kiln.errors import CompileError
from kiln.relax._draft import Draft

T = TypeVar("T")


class Var(Value):
    """A parameter, which is a value once `BlockBuilder.function` has been given it."""

    def __init__(self, name: str, type: TensorType) -> None:
        self._declared = name, type

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "_native":
            raise CompileError(f"`{self._declared[0]}` is not yet a parameter of a function")
        raise AttributeError(f"a value has no attribute {attribute!r}: operators are functions of `R`")


def const(value: Any, dtype: str | None = None) -> Value:
    """A constant of the function that is being built. Python's floats become float32, and its integers int64."""
    if dtype is not None or not (isinstance(value, np.ndarray) or hasattr(value, "__dlpack__")):
        is_bare = not isinstance(value, np.generic) and np.asarray(value).dtype == np.float64
        value = np.asarray(value, _arrays.numpy_dtype(dtype) if dtype else np.float32 if is_bare else None)
    constant: Value = writer().evaluate("_0", (value,))
    return constant


def emit_te(expression: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], name: str | None) -> Any:
    values: list[Value] = []
    inputs: list[te.Tensor] = []

    def stand_in(argument: Any) -> Any:
        if isinstance(argument, tuple | list):
            return type(argument)(map(stand_in, argument))
        if not isinstance(argument, Value) and not hasattr(argument, "_make_value"):
            return argument
        values.append(writer().evaluate("_0", (argument,)))
        inputs.append(te.placeholder(values[-1].shape, values[-1].dtype, f"input_{len(inputs)}"))
        return inputs[-1]

    results = expression(*stand_in(tuple(args)), **{key: stand_in(value) for key, value in kwargs.items()})
    outputs = list(results) if isinstance(results, tuple | list) else [results]
    if not outputs or not all(isinstance(output, te.Tensor) for output in outputs):
        raise TypeError(f"a tensor expression must return tensors from te.compute, not {results!r}")
    hint = name or str(getattr(expression, "__name__", ""))
    kernel = te._lower(hint if hint.isidentifier() else "compute", inputs, outputs)
    sizes = from_native(kernel._module.kernel_sizes(kernel.name))
    types = [TensorType(output.shape, output.dtype) for output in outputs]
    return writer().evaluate("R.call_tir(_0, _1, _2, _3)", (kernel, values, types, sizes))


class BlockBuilder:
    """Makes a module, one operator at a time.

        builder = relax.BlockBuilder()
        x = relax.Var("x", R.Tensor(("n", 8), "float32"))
        with builder.function("main", [x]):
            builder.emit_func_output(R.nn.relu(x + 1))
        module = builder.get()

    An operator joins the open function as soon as it is called, so its result has a shape at once.
    """

    def __init__(self, module: Module | None = None) -> None:
        self._module = _native.Module() if module is None else module._native
        self._draft: Draft | None = None
        self._results: list[tuple[str, _native.Value]] | None = None

    @contextmanager
    def function(
        self, name: str, params: Sequence[Var] = (), *, bounds: Mapping[str, tuple[int, int | None]] | None = None
    ) -> Iterator[None]:
        """Opens a graph function. `bounds` has the least and the greatest value of sizes, by name."""
        if self._draft is not None:
            raise CompileError("functions do not nest")
        if name in self.get():
            raise CompileError(f"the module has a function `{name}` already")
        self._draft, self._results = (draft := Draft(self._module, name)), None
        try:
            for symbol, (least, greatest) in (bounds or {}).items():
                draft.native.set_bounds(symbol, least, greatest)
            for param in params:
                param._native = draft.add_param(*param._declared)._native
            with draft.opened():
                yield
            if self._results is None:
                raise CompileError(f"`{name}` has no results: end it with emit_func_output")
            self._module = draft.native.finish(self._results)
        finally:
            self._draft = None

    def add_param(self, name: str, type: TensorType) -> Value:
        """One more parameter of the open function."""
        return self._open().add_param(name, type)

    def emit(self, value: T, name_hint: str = "") -> T:
        """Gives `value`, which is part of the function already."""
        self._open()
        return value

    emit_output = emit

    def dataflow(self) -> AbstractContextManager[None]:
        """Accepted, and never needed."""
        return nullcontext()

    def emit_te(self, expression: Callable[..., Any], /, *args: Any, name: str | None = None, **kwargs: Any) -> Any:
        """Calls a new kernel: `expression`, applied to a `te.Tensor` for each value among the arguments."""
        self._open()
        return emit_te(expression, args, kwargs, name)

    def add_func(self, kernel: PrimFunc, name: str) -> PrimFunc:
        """`kernel` under that name, for `R.call_tir`. Any kernel can be called without this."""
        renamed = PrimFunc(kernel._alone(name), name)
        if self._draft is not None:
            self._draft.native.add_kernel(renamed._module, name)
        else:
            self._module = self.get().updated({name: renamed})._native
        return renamed

    def simplify(self, size: Size | bool) -> Any:
        """A size or a condition on sizes, which is a number or a bool if that can be proved."""
        return from_native(self._open().native.simplify(to_native(size)))

    def emit_func_output(self, outputs: Any) -> None:
        """Sets the results: a value, a sequence of them, or a dictionary that names them."""
        draft = self._open()
        if not isinstance(outputs, Mapping):
            outputs = {f"output_{index}": leaf for index, leaf in enumerate(_leaves(outputs))}
        values = {name: draft.evaluate("_0", (output,)) for name, output in outputs.items()}
        values = {
            name: it if isinstance(it, Value) else draft.evaluate("R.const(_0)", (it,)) for name, it in values.items()
        }
        self._results = [(name, value._native) for name, value in values.items()]

    def get(self) -> Module:
        """The functions that are finished."""
        return Module._of(self._module)

    def _open(self) -> Draft:
        if self._draft is None:
            raise CompileError("no function is open: use `with builder.function(...)`")
        return self._draft


def _leaves(tree: Any) -> list[Any]:
    return [leaf for item in tree for leaf in _leaves(item)] if isinstance(tree, tuple | list) else [tree]
