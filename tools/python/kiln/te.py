"""Tensor expressions: a kernel described one whole tensor at a time.

    n = te.var("n")
    a = te.placeholder((n, 64), name="A")
    k = te.reduce_axis((0, 64))
    sums = te.compute((n,), lambda i: te.sum(a[i, k], axis=k), name="S")
    kernel = te.create_prim_func([a, sums])

The math that a script has under `T.` is here too, such as `te.exp` and `te.if_then_else`.
"""

from __future__ import annotations

import builtins
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from kiln import _native
from kiln._module import PrimFunc
from kiln._objects import Expr, Size, call_term, evaluate_scalar, from_native, reads_of, size_variable, to_native
from kiln.errors import CompileError

__all__ = [
    "Expr",
    "ReduceAxis",
    "Tensor",
    "compute",
    "const",
    "create_prim_func",
    "max",
    "min",
    "placeholder",
    "prod",
    "reduce_axis",
    "sum",
    "var",
]

_serials = itertools.count()


class Tensor:
    """A placeholder or a computed tensor. `tensor[i, j]` is an element; as in a script, the indices are not checked."""

    def __init__(self, name: str, source: _native.Buffer | _native.Stage, reads: frozenset[Tensor]) -> None:
        self.name = name
        self._stage = source if isinstance(source, _native.Stage) else None
        self._buffer = source.buffer() if isinstance(source, _native.Stage) else source
        self._reads = reads
        self._serial = next(_serials)

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(map(from_native, self._buffer.shape()))

    @property
    def dtype(self) -> str:
        return self._buffer.dtype()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Expr:
        indices = index if isinstance(index, tuple) else (index,)
        places = "".join(f"_{place + 1}, " for place in range(len(indices)))
        element = evaluate_scalar(f"_0[({places})]", (self._buffer, *indices))
        return Expr(element._native, element._reads | {self})

    __iter__ = None  # Or Python would index it for ever.

    def __repr__(self) -> str:
        return f"{self.name}: {self.dtype}{list(self.shape)}"


@dataclass(frozen=True, eq=False)
class _Mark:
    """Stands among what an expression reads for an index that it uses."""

    name: str


class ReduceAxis(Expr):
    """An index that a reduction runs over."""

    def __init__(self, start: Size, stop: Size, name: str) -> None:
        if reads_of((start, stop)):
            raise CompileError(f"the range of `{name}` can only depend on sizes, not on indices or elements")
        self._counter = size_variable(name)
        self._extent = stop - start
        self._mark = _Mark(f"the reduce axis `{name}`")
        super().__init__((self._counter + start)._native, [self._mark])


@dataclass(frozen=True)
class _Reduction:
    reducer: _native.Reducer
    term: object
    axes: tuple[ReduceAxis, ...]

    def _refuse(self, other: object) -> NoReturn:
        raise TypeError("a reduction must be the whole of a `compute`: do the rest in a second one")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse


def var(name: str | None = None) -> Expr:
    """A size that is known only at run time."""
    return size_variable(name)


def const(value: float, dtype: str = "float32") -> Any:
    """A number of a given type. A bare one takes the type of what it meets."""
    return evaluate_scalar("T.Cast(_0, _1)", (dtype, value))


def _extents(shape: Size | Sequence[Size]) -> Any:
    extents = to_native(shape if isinstance(shape, Sequence) else (shape,))
    if builtins.any(isinstance(extent, str) for extent in extents):
        raise TypeError("an extent is a number or a size from te.var, not a string")
    return extents


def placeholder(shape: Size | Sequence[Size], dtype: str = "float32", name: str = "placeholder") -> Tensor:
    """An input."""
    return Tensor(name, _native.Buffer(name, _extents(shape), to_native(dtype)), frozenset())


def reduce_axis(domain: Size | tuple[Size, Size], name: str = "k") -> ReduceAxis:
    """An index that runs over `(start, stop)`, or from 0 up to an extent."""
    start, stop = domain if isinstance(domain, Sequence) else (0, domain)
    return ReduceAxis(start, stop, name)


def compute(shape: Size | Sequence[Size], fcompute: Callable[..., Any], name: str = "compute") -> Tensor:
    """A tensor whose element at each index is `fcompute(*index)`. A reduction must be the whole of that."""
    extents = _extents(shape)
    own = _Mark("an index of another tensor")
    indices = [Expr(size_variable(f"i{axis}")._native, [own]) for axis in range(len(extents))]
    value = fcompute(*indices)
    reducer, term, axes = (
        (value.reducer, value.term, value.axes) if isinstance(value, _Reduction) else (None, value, ())
    )
    variables = to_native([*indices, *(axis._counter for axis in axes)])
    stage = _native.Stage(name, extents, variables, to_native(term), reducer, to_native([it._extent for it in axes]))
    reads = reads_of(term) - {own, *(axis._mark for axis in axes)}
    if stray := [it for it in reads if isinstance(it, _Mark)]:
        raise CompileError(f"`{name}` uses {stray[0].name}, but does not run over it")
    return Tensor(name, stage, reads)


def _reduce(reducer: _native.Reducer, term: object, axis: ReduceAxis | Sequence[ReduceAxis]) -> Any:
    axes = tuple(axis) if isinstance(axis, Sequence) else (axis,)
    if not builtins.all(isinstance(it, ReduceAxis) for it in axes) or len(set(axes)) < len(axes):
        raise TypeError("a reduction runs over distinct axes from te.reduce_axis")
    return _Reduction(reducer, term, axes)


def sum(term: object, axis: ReduceAxis | Sequence[ReduceAxis]) -> Any:
    """The sum of `term` over reduce axes."""
    return _reduce(_native.Reducer.SUM, term, axis)


def prod(term: object, axis: ReduceAxis | Sequence[ReduceAxis]) -> Any:
    """The product of `term` over reduce axes."""
    return _reduce(_native.Reducer.PRODUCT, term, axis)


def max(term: object, other: object = None, *, axis: ReduceAxis | Sequence[ReduceAxis] | None = None) -> Any:
    """The larger of two scalars, or with `axis` a reduction."""
    return evaluate_scalar("T.max(_0, _1)", (term, other)) if axis is None else _reduce(_native.Reducer.MAX, term, axis)


def min(term: object, other: object = None, *, axis: ReduceAxis | Sequence[ReduceAxis] | None = None) -> Any:
    """The smaller of two scalars, or with `axis` a reduction."""
    return evaluate_scalar("T.min(_0, _1)", (term, other)) if axis is None else _reduce(_native.Reducer.MIN, term, axis)


def create_prim_func(tensors: Sequence[Tensor], name: str = "main") -> PrimFunc:
    """The kernel whose parameters are `tensors`: the placeholders, and after them the results."""
    inputs = [tensor for tensor in tensors if tensor._stage is None]
    if list(tensors[: len(inputs)]) != inputs or len(set(inputs)) < len(inputs):
        raise CompileError("list each placeholder once, before the computed tensors")
    return _lower(name, inputs, tensors[len(inputs) :])


def _lower(name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> PrimFunc:
    needed, pending = set(outputs), list(outputs)
    while pending:
        new = pending.pop()._reads - needed
        needed |= new
        pending += new
    ordered = sorted(needed, key=lambda tensor: tensor._serial)
    if missing := [tensor.name for tensor in ordered if tensor._stage is None and tensor not in inputs]:
        raise CompileError(f"the placeholder `{missing[0]}` is read, but is not among the parameters")
    stages = [tensor._stage for tensor in ordered if tensor._stage is not None]
    module = _native.lower_stages(name, [it._buffer for it in inputs], stages, [it._buffer for it in outputs])
    return PrimFunc(module, name)


def _scalar_function(name: str) -> Callable[..., Any]:
    return lambda *operands: evaluate_scalar(call_term(f"T.{name}", len(operands), ()), operands)


abs, floor, ceil, trunc, round = map(_scalar_function, ["abs", "floor", "ceil", "trunc", "round"])
fma, sqrt, rsqrt, pow, exp = map(_scalar_function, ["fma", "sqrt", "rsqrt", "pow", "exp"])
exp2, exp10, expm1, log, log2 = map(_scalar_function, ["exp2", "exp10", "expm1", "log", "log2"])
log10, log1p, sigmoid, erf, sin = map(_scalar_function, ["log10", "log1p", "sigmoid", "erf", "sin"])
cos, tan, asin, acos, atan = map(_scalar_function, ["cos", "tan", "asin", "acos", "atan"])
atan2, sinh, cosh, tanh, asinh = map(_scalar_function, ["atan2", "sinh", "cosh", "tanh", "asinh"])
acosh, atanh, fmod, copysign, isnan = map(_scalar_function, ["acosh", "atanh", "fmod", "copysign", "isnan"])
isinf, isfinite, floordiv, floormod, truncdiv = map(
    _scalar_function, ["isinf", "isfinite", "floordiv", "floormod", "truncdiv"]
)
truncmod, ceildiv, min_value, max_value, if_then_else = map(
    _scalar_function, ["truncmod", "ceildiv", "min_value", "max_value", "if_then_else"]
)
all, any = map(_scalar_function, ["all", "any"])
