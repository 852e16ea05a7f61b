"""Finds the text of a definition that is being decorated."""

import ast
import functools
import linecache
import os
import time
from types import CodeType, FrameType, FunctionType
from typing import Any

from kiln.errors import CompileError

Definition = ast.FunctionDef | ast.ClassDef

_IMPORT_TIME = time.time()


def first_line(node: Definition) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def own_names(node: Definition) -> set[str]:
    """Those that a function or a class binds itself."""
    names = {node.name} if isinstance(node, ast.ClassDef) else set()
    names |= {parameter.name for parameter in getattr(node, "type_params", [])}
    pending: list[ast.AST] = [*node.body, *([node.args] if isinstance(node, ast.FunctionDef) else [])]
    for inner in pending:
        if isinstance(inner, Definition):
            names.add(inner.name)
            continue
        if isinstance(inner, ast.arg):
            names.add(inner.arg)
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            names.add(inner.id)
        pending += ast.iter_child_nodes(inner)
    return names


@functools.lru_cache(maxsize=8)
def _index(text: str) -> dict[tuple[str, int], tuple[Definition, set[str]]]:
    """Each definition by its name and any line up to its `def`, with the names of the functions around it."""
    found: dict[tuple[str, int], tuple[Definition, set[str]]] = {}
    pending: list[tuple[ast.AST, set[str]]] = [(ast.parse(text), set())]
    for node, enclosing in pending:
        if isinstance(node, Definition):
            found |= {(node.name, line): (node, enclosing) for line in range(first_line(node), node.lineno + 1)}
        inside = enclosing | own_names(node) if isinstance(node, ast.FunctionDef) else enclosing
        pending += [(child, inside) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return found


def _meaning(code: CodeType) -> tuple[object, ...]:
    constants = [_meaning(it) if isinstance(it, CodeType) else repr(it) for it in code.co_consts]
    return code.co_name, code.co_code, code.co_names, *constants


@functools.lru_cache(maxsize=8)
def _meanings(text: str) -> set[tuple[object, ...]]:
    codes = [compile(text, "", "exec", dont_inherit=True)]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(map(_meaning, codes))


def _is_stale(definition: Any, path: str, text: str) -> bool:
    # An import hook may have rewritten the code, so that is compared only if the file is new.
    if not os.path.isfile(path) or os.path.getmtime(path) < _IMPORT_TIME:
        return False
    members = vars(definition).values() if isinstance(definition, type) else [definition]
    return any(_meaning(it.__code__) not in _meanings(text) for it in members if isinstance(it, FunctionType))


def find(definition: Any, frame: FrameType) -> tuple[list[str], Definition, set[str]]:
    """The file's lines, the definition among them, and the names that the functions around it bind."""
    path = frame.f_code.co_filename
    linecache.checkcache(path)
    lines = linecache.getlines(path, frame.f_globals)
    text = "".join(lines)
    if _is_stale(definition, path, text):
        raise CompileError(f"{path} has changed since `{definition.__name__}` was imported: import it again")
    line = definition.__code__.co_firstlineno if hasattr(definition, "__code__") else frame.f_lineno
    if (definition.__name__, line) not in _index(text):
        raise CompileError(f"cannot find the text of `{definition.__name__}`: decorate it in a file, or use kiln.parse")
    return list(lines), *_index(text)[definition.__name__, line]
