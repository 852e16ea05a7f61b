"""The objects `I`, `T` and `R`. Python evaluates a definition's annotations, so those must at least not fail."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, overload

from kiln._module import Function, Module, PrimFunc
from kiln._objects import Expr, Size, TensorType, call_term, evaluate_scalar, size_variable, writer
from kiln.script._capture import read_definition

_ANNOTATIONS = {"T.Buffer", "T.handle", "T.let"} | {
    f"R.{name}" for name in ["Any", "NoTensor", "Object", "Optional", "Prim", "Sequence", "Shape", "Tuple"]
}


class _Name:
    """Such as `R.nn.relu`."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Name(f"{self._path}.{name}")

    def __getitem__(self, arguments: object) -> Any:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._path in _ANNOTATIONS:
            return self
        if self._path in ("T.int32", "T.int64") and not args:
            return size_variable()
        term, operands = call_term(self._path, len(args), kwargs), (*args, *kwargs.values())
        return writer().evaluate(term, operands) if self._path.startswith("R.") else evaluate_scalar(term, operands)

    def __repr__(self) -> str:
        return self._path


def _decorate(definition: Callable[..., Any] | None, frame: FrameType) -> Any:
    if definition is None:
        return lambda later: _decorate(later, sys._getframe(1))
    # In a class, the functions are read together by its decorator.
    if "__qualname__" in frame.f_locals and "__module__" in frame.f_locals:
        return definition
    module, name = read_definition(definition, frame)
    return module[name] if name in module else list(module.values())[-1]


class _Kernels(_Name):
    @overload
    def prim_func(self, definition: Callable[..., Any], /) -> PrimFunc: ...
    @overload
    def prim_func(self, /, **options: object) -> Callable[[Callable[..., Any]], PrimFunc]: ...
    def prim_func(self, definition: Callable[..., Any] | None = None, /, **options: object) -> Any:
        """Reads a function as a kernel."""
        return _decorate(definition, sys._getframe(1))


class _Graphs(_Name):
    @overload
    def function(self, definition: Callable[..., Any], /) -> Function: ...
    @overload
    def function(self, /, **options: object) -> Callable[[Callable[..., Any]], Function]: ...
    def function(self, definition: Callable[..., Any] | None = None, /, **options: object) -> Any:
        """Reads a function as a graph."""
        return _decorate(definition, sys._getframe(1))

    def Tensor(
        self, shape: Sequence[Size | str | None] | None = None, dtype: str | None = None, *more: Any, **options: Any
    ) -> TensorType:
        """The type of a tensor."""
        return TensorType([None] * options["ndim"] if shape is None and "ndim" in options else shape, dtype)

    def State(self, shape: Sequence[Size | str | None], dtype: str) -> TensorType:
        """The type of a parameter that kernels update in place."""
        return TensorType(shape, dtype, is_state=True)

    def const(self, value: Any, dtype: str | None = None) -> Any:
        """A constant, from numbers or from an array."""
        from kiln.relax import const

        return const(value, dtype)


class _Modules:
    def ir_module(self, definition: type | None = None, /, **options: object) -> Any:
        """Reads a class as a module."""
        if definition is None:
            return lambda later: read_definition(later, sys._getframe(1))[0]
        module: Module = read_definition(definition, sys._getframe(1))[0]
        return module

    def dynamic(self, name: str, dtype: str = "int64") -> Expr:
        """A size that is known only at run time."""
        return size_variable(name)

    def module_attrs(self, attributes: object) -> None:
        """Ignored, as in a script."""

    module_global_infos = module_attrs


I = _Modules()  # noqa: E741
R = _Graphs("R")
T = _Kernels("T")
