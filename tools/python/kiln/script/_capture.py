"""Turns a decorated definition into a script: its own text, after a line for each constant that it captures."""

from __future__ import annotations

import ast
import builtins
import math
import numbers
import re
from collections import ChainMap
from collections.abc import Iterator
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from kiln import _native
from kiln._module import Module, PrimFunc
from kiln._objects import UNNAMED, Expr
from kiln.errors import CompileError
from kiln.script._text import Definition, find, first_line, own_names

_RESERVED = {"I", "R", "T", "Ts", "Tx", "tir", "tirx", "s_tir", "te", "metadata"}


class _Prelude:
    """The definitions of the captured names."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.arrays: list[_native.Array] = []
        self._sizes: dict[_native.Scalar, str] = {}

    def define(self, name: str, value: Any) -> None:
        if isinstance(value, PrimFunc):
            self.lines += value._alone(name).kernel_text(name).splitlines()
        elif isinstance(value, TypeVar):
            self.lines.append(f"{name} = I.dynamic({value.__name__!r})")
        else:
            self.lines.append(f"{name} = {self._spell(value, name)}")

    def _spell(self, value: Any, name: str) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool):
            return repr(value)
        if isinstance(value, str):
            return str.__repr__(value)
        if isinstance(value, numbers.Integral):
            return repr(int(value))
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
        if isinstance(value, tuple | list):
            return "(" + "".join(f"{self._spell(item, name)}, " for item in value) + ")"
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            return repr(np.dtype(value).name)
        if isinstance(value, Expr):
            return self._spell_size(value._native, name)
        if isinstance(value, np.ndarray) or hasattr(value, "__dlpack__"):
            self.arrays.append(_native.Array(value))
            return f'metadata["relax.expr.Constant"][{len(self.arrays) - 1}]'
        if type(value).__name__ == "_Name":
            return repr(value)
        raise TypeError(f"a script cannot use `{name}`, which is a {type(value).__name__}")

    def _spell_size(self, size: _native.Scalar, name: str) -> str:
        identifiers = {}
        for variable in size.variables():
            if variable not in self._sizes:
                self._sizes[variable] = f"__size{len(self._sizes)}"
                shown = name if variable == size and variable.name().startswith(UNNAMED) else variable.name()
                self.lines.append(f"{self._sizes[variable]} = I.dynamic({shown!r})")
            identifiers[variable.text()] = self._sizes[variable]
        if len(identifiers) < len(size.variables()):
            raise TypeError(f"`{name}` has two sizes of one name")
        return re.sub(r"(?<![\w.])\w+", lambda word: identifiers.get(word[0], word[0]), size.text())


def _outside_names(node: ast.AST, known: set[str]) -> Iterator[list[ast.Name | ast.Attribute]]:
    """Each use of a name that the definition does not give a meaning, with the attributes that follow it."""
    chain: list[ast.Name | ast.Attribute] = []
    root = node
    while isinstance(root, ast.Attribute):
        chain.insert(0, root)
        root = root.value
    if isinstance(root, ast.Name):
        if root.id not in known:
            yield [root, *chain]
        return
    if isinstance(root, Definition):
        known = known | own_names(root)
    for child in ast.iter_child_nodes(root):
        if child not in getattr(root, "decorator_list", []):
            yield from _outside_names(child, known)


def _is_constant(value: object) -> bool:
    kinds = (numbers.Number, str, tuple, list, np.ndarray, np.generic, np.dtype, Expr, PrimFunc)
    return value is None or isinstance(value, kinds) or hasattr(type(value), "__dlpack__")


def read_definition(definition: Any, frame: FrameType) -> tuple[Module, str]:
    lines, node, enclosing = find(definition, frame)
    taken = {getattr(it, field, None) for it in ast.walk(node) for field in ("id", "arg", "name")}
    scope = ChainMap(dict(frame.f_locals), frame.f_globals)
    prelude, defined = _Prelude(), set()
    paths: dict[str, str] = {}
    for root, *attributes in _outside_names(node, _RESERVED):
        assert isinstance(root, ast.Name)
        if root.id in enclosing and root.id not in frame.f_locals:
            raise CompileError(f"Python has not kept `{root.id}` for an annotation: pass it to the innermost function")
        if root.id not in scope or scope[root.id] is getattr(builtins, root.id, scope):
            continue
        name, value = root.id, scope[root.id]
        last: ast.expr = root
        for attribute in attributes:
            assert isinstance(attribute, ast.Attribute)
            if (
                _is_constant(value)
                and attribute.attr not in getattr(value, "_fields", ())
                and attribute.attr != "shape"
            ):
                break
            name, value, last = f"{name}.{attribute.attr}", getattr(value, attribute.attr), attribute
        if last is not root:
            name = _join_attributes(lines, last, name)
            if name in taken or paths.setdefault(name, ast.unparse(last)) != ast.unparse(last):
                raise CompileError(f"`{ast.unparse(last)}` and `{name}` clash in a script: rename one of them")
        if name not in defined:
            defined.add(name)
            prelude.define(name, value)
    text = _dedent(lines[first_line(node) - 1 : node.end_lineno], node.col_offset)
    start = first_line(node) - len(prelude.lines)
    script = "".join(line + "\n" for line in prelude.lines) + text
    return Module._of(_native.Module.parse(frame.f_code.co_filename, script, start, prelude.arrays)), node.name


def _join_attributes(lines: list[str], chain: ast.expr, path: str) -> str:
    """Makes one name of `config.width`, of the same length, so that errors keep their columns."""
    line = lines[chain.lineno - 1].encode()
    if chain.end_lineno != chain.lineno or line[chain.col_offset : chain.end_col_offset].decode().replace(
        "_", "."
    ) != path.replace("_", "."):
        raise CompileError(f"write `{path}` without spaces or line breaks, or give it a name of its own")
    name = path.replace(".", "_")
    lines[chain.lineno - 1] = (line[: chain.col_offset] + name.encode() + line[chain.end_col_offset :]).decode()
    return name


def _dedent(lines: list[str], columns: int) -> str:
    return "".join(line[columns:] if line[:columns].isspace() and len(line) > columns else line for line in lines)
