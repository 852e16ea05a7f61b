"""PyTorch's symbolic sizes as Kiln's.

Only inputs need translating: from them Kiln infers every shape itself, which the importer then holds against PyTorch's.
"""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch

from kiln._objects import Expr, Size
from kiln.errors import CompileError, UnsupportedError
from kiln.relax import BlockBuilder
from kiln.script import R, T

_LARGEST_SIZE = 2**56

# By the names of SymPy's classes and of PyTorch's.
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": T.max,
    "Min": T.min,
}


def static(size: Any) -> int | None:
    """Unlike `int`, this never makes PyTorch assume the value of a symbol."""
    if isinstance(size, torch.SymInt):
        return int(size.node.expr) if size.node.expr.is_Integer else None
    return int(size)


class Symbols:
    """What each of PyTorch's symbols stands for in the function that is being built."""

    def __init__(self, builder: BlockBuilder, ranges: Mapping[Any, Any]) -> None:
        self._builder = builder
        self._ranges = ranges
        self._sizes: dict[Any, Size] = {}  # By SymPy's symbols, and by the formulas that inputs have as extents.
        self._names: dict[Any, str] = {}
        self._input_formulas: list[Any] = []
        self.bounds: dict[str, tuple[int, int | None]] = {}

    def name(self, size: Any, otherwise: str) -> None:
        """Prepares an extent of an input, before the function is opened."""
        if static(size) is not None or size.node.expr in self._names:
            return
        given = _given_name(size)
        name = given or otherwise
        while name in self.bounds:
            name += "_"
        self._names[size.node.expr] = name
        self.bounds[name] = self._bounds_of(size.node.expr, is_given=given is not None)

    def declare(self, size: Any) -> Size | str:
        """An extent of an input: a formula of the earlier inputs' extents, or else a symbol of its own."""
        known = self.translate(size)
        return self._names[size.node.expr] if known is None else known

    def define(self, size: Any, value: Size) -> None:
        """Notes what a size of PyTorch's has turned out to be, if that tells the value of a symbol."""
        if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
            self._sizes.setdefault(size.node.expr, value)

    def define_input(self, size: Any, value: Size) -> None:
        if static(size) is None and self.translate(size) is None:
            self._sizes[size.node.expr] = value
            if not size.node.expr.is_Symbol:
                self._input_formulas.append(size.node.expr)

    def check_input(self, size: Any, value: Size, name: str) -> None:
        """Of an integer that is no extent, whose bounds the function cannot declare."""
        least, greatest = self._bounds_of(size.node.expr, is_given=False)
        self.require(value >= least, f"`{name}` is {{}}, but must be at least {least}", value)
        if greatest is not None:
            self.require(value <= greatest, f"`{name}` is {{}}, but must be at most {greatest}", value)
        if (known := self.translate(size)) is not None:
            self.require(value == known, f"`{name}` is {{}}, but must be {{}}", value, known)

    def relate_inputs(self) -> None:
        """Solves each derived extent, such as `2 * half + 1`, for its root, and checks the others against that."""
        for formula in self._input_formulas:
            extent: Any = self._sizes.pop(formula)
            if len(roots := list(formula.free_symbols - self._sizes.keys())) == 1:
                offset, factor = formula.subs(roots[0], 0), formula.diff(roots[0])
                if offset.is_Integer and factor.is_Integer and factor > 0:
                    self._sizes[roots[0]] = self._builder.simplify((extent - int(offset)) // int(factor))
            if (expected := self._translate(formula)) is None:
                raise UnsupportedError(f"no input tells the symbols of the extent {formula}")
            shown = formula.subs({root: type(root)(self._names.get(root, "n")) for root in formula.free_symbols})
            self.require(extent == expected, f"the extent {extent} is {{}}, but must be {shown}", extent)
            self._sizes[formula] = extent

    def translate(self, size: Any) -> Size | None:
        """None if a symbol has no value yet, or a function has no counterpart."""
        return self._translate(size.node.expr) if isinstance(size, torch.SymInt) else int(size)

    def is_never_negative(self, number: Any) -> bool:
        if not isinstance(number, torch.SymInt):
            return False
        known = self._ranges.get(number.node.expr) or number.node.shape_env.var_to_range.get(number.node.expr)
        return known is not None and bool(known.lower >= 0)

    def require(self, condition: Expr | bool, message: str, *sizes: Size) -> None:
        verdict = self._builder.simplify(condition)
        if verdict is False:
            raise CompileError(message.format(*sizes))
        if verdict is not True:
            R.assert_op(verdict, *sizes, format=message)

    def _translate(self, formula: Any) -> Any:
        if formula.is_Integer:
            return int(formula)
        if formula in self._sizes:
            return self._sizes[formula]
        kind, operands = type(formula).__name__, [self._translate(operand) for operand in formula.args]
        if any(operand is None for operand in operands):
            return None
        if kind in ("Pow", "PowByNatural") and isinstance(operands[1], int) and operands[1] > 0:
            kind, operands = "Mul", [operands[0]] * operands[1]
        return self._builder.simplify(functools.reduce(_OPERATORS[kind], operands)) if kind in _OPERATORS else None

    def _bounds_of(self, formula: Any, *, is_given: bool) -> tuple[int, int | None]:
        if formula not in self._ranges:
            return 0, None
        least, greatest = self._ranges[formula].lower, self._ranges[formula].upper
        # Tracing takes every size to be at least 2, and yet its programs accept 0 and 1.
        is_real = least > 0 and (least != 2 or is_given)
        return int(least) if is_real else 0, int(greatest) if greatest < _LARGEST_SIZE else None


def _given_name(size: torch.SymInt) -> str | None:
    """That of the user's `Dim`. A program that was saved has lost it."""
    environment = size.node.shape_env
    for source in environment.var_to_sources.get(size.node.expr, ()):
        name: str = environment.source_name_to_debug_name.get(source.name, "")
        if name.isidentifier():
            return name
    return None
