"""Scalars, tensors and types as Python objects. The script reader applies their operators."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from kiln import _native
from kiln.errors import CompileError


class Writer(Protocol):
    """The graph function that is being built."""

    def evaluate(self, term: str, operands: Sequence[object]) -> Any: ...


open_function: ContextVar[Writer | None] = ContextVar("open_function", default=None)


def writer() -> Writer:
    if (current := open_function.get()) is None:
        raise CompileError("operators on tensors need a function to join: use them within `with builder.function(...)`")
    return current


def _binary(symbol: str, *, reflected: bool = False) -> Callable[[Operand, Any], Any]:
    term = f"_1 {symbol} _0" if reflected else f"_0 {symbol} _1"
    return lambda self, other: self._apply(term, other)


class Operand:
    """Python's operators."""

    __array_ufunc__ = None  # So that NumPy leaves `array + operand` to us.

    def _apply(self, term: str, *others: object) -> Any:
        return writer().evaluate(term, (self, *others))

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", reflected=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", reflected=True)
    __pow__, __rpow__ = _binary("**"), _binary("**", reflected=True)
    __matmul__, __rmatmul__ = _binary("@"), _binary("@", reflected=True)
    __and__, __rand__ = _binary("&"), _binary("&", reflected=True)
    __or__, __ror__ = _binary("|"), _binary("|", reflected=True)
    __xor__, __rxor__ = _binary("^"), _binary("^", reflected=True)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", reflected=True)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")

    def __neg__(self) -> Any:
        return self._apply("-_0")

    def __invert__(self) -> Any:
        return self._apply("~_0")

    def __eq__(self, other: object) -> Any:
        return _Comparison(self, "==", other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return _Comparison(self, "!=", other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        return id(self)

    def _is_size(self) -> bool:
        return False

    def astype(self, dtype: str) -> Any:
        return self._apply("_0.astype(_1)", dtype)

    def __bool__(self) -> bool:
        raise TypeError(f"only a run can tell whether {self} is true: use &, | and ~, and te.if_then_else or R.where")


_COMPARABLE = (Operand, int, float, np.number, np.bool_, np.ndarray)


class _Comparison(Operand):
    """What `==` and `!=` give. As an operand, a run makes the comparison.

    Python's own `if` can only ask whether two sizes, or two values, are the same one.
    """

    def __init__(self, left: Operand, symbol: str, right: object) -> None:
        self._left, self._symbol, self._right = left, symbol, right

    @cached_property
    def result(self) -> Any:
        return self._left._apply(f"_0 {self._symbol} _1", self._right)

    def _apply(self, term: str, *others: object) -> Any:
        is_known = not isinstance(self.result, Operand)
        return evaluate_scalar(term, (self.result, *others)) if is_known else self.result._apply(term, *others)

    def __bool__(self) -> bool:
        left, right = self._left, self._right
        is_same = isinstance(right, Operand) and left._identity() == right._identity()
        if not isinstance(left, Expr) and not isinstance(right, Expr):
            can_tell = isinstance(right, Operand)
        else:
            can_tell = is_same or (left._is_size() and (not isinstance(right, Operand) or right._is_size()))
        return is_same == (self._symbol == "==") if can_tell else super().__bool__()

    def __repr__(self) -> str:
        return f"({self._left} {self._symbol} {self._right})"


def resolved(operand: Any) -> Any:
    """For a comparison, the value or scalar that a run computes. Anything else is itself."""
    return operand.result if isinstance(operand, _Comparison) else operand


class Expr(Operand):
    """A scalar that only a run can tell: a size, an index or an element."""

    def __init__(self, native: _native.Scalar, reads: Iterable[Any] = ()) -> None:
        self._native = native
        self._reads = frozenset(reads)  # The tensor expressions that it loads from, and their indices that it uses.

    @property
    def dtype(self) -> str:
        return self._native.dtype()

    def _apply(self, term: str, *others: object) -> Any:
        if any(isinstance(other, Operand) and not isinstance(other, Expr) for other in map(resolved, others)):
            return super()._apply(term, *others)
        return evaluate_scalar(term, (self, *others))

    def _identity(self) -> object:
        return self._native

    def _is_size(self) -> bool:
        return not self._reads

    def __repr__(self) -> str:
        return self._native.text()


Size: TypeAlias = int | Expr

_unnamed_sizes = itertools.count()
UNNAMED = "size_"


def size_variable(name: str | None = None) -> Expr:
    """A size that is known only at run time."""
    return Expr(_native.Scalar.variable(name or f"{UNNAMED}{next(_unnamed_sizes)}"))


@dataclass(frozen=True)
class TensorType:
    """What `R.Tensor(shape, dtype)` gives. An extent is a number, a size, the name of one, or None."""

    shape: Sequence[Size | str | None] | None = None
    dtype: str | None = None
    is_state: bool = False


class Value(Operand):
    """A tensor of a graph."""

    def __init__(self, native: _native.Value) -> None:
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def dtype(self) -> str:
        return self._native.type().dtype()

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(map(from_native, self._native.type().shape()))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

    def _identity(self) -> object:
        return self._native

    def __repr__(self) -> str:
        return f"{self.name}: {self._native.type().text()}"


@dataclass(frozen=True)
class Binding:
    """`outputs = op(*args, **attrs)`, where `op` is what follows `R.` in a printed script."""

    op: str
    args: tuple[Value, ...]
    outputs: tuple[Value, ...]
    _source: _native.Binding

    @classmethod
    def _of(cls, native: _native.Binding, args: Iterable[Value] | None = None) -> Self:
        inputs = map(Value, native.inputs()) if args is None else args
        return cls(native.op(), tuple(inputs), tuple(map(Value, native.outputs())), native)

    @property
    def attrs(self) -> Mapping[str, Any]:
        """A constant has its array as `value`."""
        return {name: from_native(value) for name, value in self._source.attributes().items()}

    def __repr__(self) -> str:
        return f"{', '.join(map(repr, self.outputs))} = R.{self.op}({', '.join(arg.name for arg in self.args)})"


def to_native(operand: Any, convert_other: Callable[[Any], object] | None = None) -> Any:
    operand = resolved(operand)
    if isinstance(operand, tuple | list | range):
        return tuple(to_native(item, convert_other) for item in operand)
    if isinstance(operand, Expr | Value):
        return operand._native
    if isinstance(operand, np.bool_ | np.number):
        return operand.item()
    if isinstance(operand, np.dtype) or (isinstance(operand, type) and issubclass(operand, np.generic)):
        return np.dtype(operand).name
    is_plain = operand is None or isinstance(operand, bool | int | float | str)
    return operand if is_plain or convert_other is None else convert_other(operand)


def from_native(native: Any) -> Any:
    if isinstance(native, tuple):
        return tuple(map(from_native, native))
    if isinstance(native, _native.Scalar):
        return Expr(native)
    if isinstance(native, _native.Value):
        return Value(native)
    if isinstance(native, _native.Type):
        return TensorType(from_native(native.shape()), native.dtype())
    return native.numpy() if isinstance(native, _native.Array) else native


def call_term(function: str, positional: int, keywords: Iterable[str]) -> str:
    """`function(_0, _1, axis=_2)`."""
    labels = [""] * positional + [f"{keyword}=" for keyword in keywords]
    if not all(word.isidentifier() for word in [*function.split("."), *(label[:-1] for label in labels[positional:])]):
        raise TypeError(f"a call of {function!r} has a name that is no identifier")
    return f"{function}({', '.join(f'{label}_{index}' for index, label in enumerate(labels))})"


def reads_of(operand: object) -> frozenset[Any]:
    operand = resolved(operand)
    if isinstance(operand, tuple | list):
        return frozenset().union(*map(reads_of, operand))
    return operand._reads if isinstance(operand, Expr) else frozenset()


_scalars = _native.Draft(_native.Module(), "scalars", False)


def evaluate_scalar(term: str, operands: Sequence[object]) -> Any:
    result = _scalars.evaluate(term, to_native(operands))
    return Expr(result, reads_of(operands)) if isinstance(result, _native.Scalar) else result
