"""A graph function while it is being written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from kiln import _native
from kiln._module import PrimFunc
from kiln._objects import Expr, TensorType, Value, from_native, open_function, size_variable, to_native


class Draft:
    def __init__(self, module: _native.Module, name: str, *, rewrites: bool = False) -> None:
        self.native = _native.Draft(module, name, rewrites)
        self._sizes: dict[str, Expr] = {}
        self._stand_ins: dict[object, Value] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        token = open_function.set(self)
        try:
            yield
        finally:
            open_function.reset(token)

    def add_param(self, name: str, type: TensorType) -> Value:
        value = Value(self.native.add_param(name, self._type(type)))
        self._sizes |= {it._native.name(): it for it in value.shape if isinstance(it, Expr) and it._native.name()}
        return value

    def evaluate(self, term: str, operands: Sequence[object]) -> Any:
        return from_native(self.native.evaluate(term, to_native(operands, self._convert)))

    def value_for(self, stand_in: Any) -> Value:
        """The same one each time, for an object such as a layer's parameter."""
        if stand_in not in self._stand_ins:
            self._stand_ins[stand_in] = stand_in._make_value(self)
        return self._stand_ins[stand_in]

    def bind(self, stand_in: object, value: Value) -> None:
        self._stand_ins[stand_in] = value

    def _type(self, type: TensorType) -> _native.Type:
        if not isinstance(type, TensorType) or type.shape is None or type.dtype is None:
            raise TypeError(
                f'expected a type with a shape and an element type, as in R.Tensor((4,), "float32"): {type}'
            )
        shape = [self._size(extent) if isinstance(extent, str) else extent for extent in type.shape]
        return _native.Type(to_native(shape), to_native(type.dtype), type.is_state)

    def _size(self, name: str) -> Expr:
        return self._sizes.setdefault(name, size_variable(name))

    def _convert(self, operand: Any) -> object:
        if isinstance(operand, TensorType):
            return self._type(operand)
        if isinstance(operand, PrimFunc):
            return _native.FunctionName(self.native.add_kernel(operand._module, operand.name))
        if hasattr(operand, "_make_value"):
            return self.value_for(operand)._native
        if isinstance(operand, np.ndarray) or hasattr(operand, "__dlpack__"):
            return self.native.evaluate("_0", (_native.Array(operand),))
        return operand
