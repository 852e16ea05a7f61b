"""What tracing has assumed of the inputs' sizes, such as that one is even, as checks that each run makes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.utils import _pytree

from kiln._objects import Value
from kiln.torch import _formula
from kiln.torch._convert.scalar import compute
from kiln.torch._symbols import Symbols

# Kiln's results never depend on where the elements lie.
_ABOUT_MEMORY = re.compile(r"\.(stride|storage_offset)\(\)|\._base\b")
_SIZE = re.compile(r"(.*?)(?:\.size\(\)\[(\d+)\])?")
_ROOT = re.compile(r"L\['\w+'\]")


def _spellings(program: torch.export.ExportedProgram) -> dict[str, int]:
    """How guards may name each of the flattened inputs. `L[*]` is whatever `*args` or `**kwargs` is called."""
    spec = program.call_spec.in_spec
    args, kwargs = _pytree.tree_unflatten(range(spec.num_leaves), spec)
    names = program.module_call_graph[0].signature.forward_arg_names or [f"arg_{i}" for i in range(len(args))]
    roots = [(f"L[{name!r}]", tree) for name, tree in [*zip(names, args, strict=False), *kwargs.items()]]
    roots += [(f"L[*][{name!r}]", tree) for name, tree in kwargs.items()]
    for name, tree in zip(names, args, strict=False):
        if numbered := re.fullmatch(r"\w+_(\d+)", name):
            roots.append((f"L[*][{numbered[1]}]", tree))
    spellings = {
        root + _pytree.keystr(path): leaf for root, tree in roots for path, leaf in _pytree.tree_leaves_with_path(tree)
    }
    return spellings | {f"L['flat_args'][{leaf}]": leaf for leaf in range(spec.num_leaves)}


def require_guards(
    program: torch.export.ExportedProgram, guards: Iterable[str], inputs: Sequence[Any], symbols: Symbols
) -> None:
    """`inputs` has the value of each of the user's flattened inputs."""
    about_sizes = [guard for guard in dict.fromkeys(guards) if not _ABOUT_MEMORY.search(guard)]
    spellings = _spellings(program) if about_sizes else {}

    def look_up(text: str) -> Any:
        match = _SIZE.fullmatch(text)
        assert match is not None
        leaf = spellings.get(match[1], spellings.get(_ROOT.sub("L[*]", match[1], count=1)))
        value = None if leaf is None else inputs[leaf]
        return value.shape[int(match[2])] if isinstance(value, Value) and match[2] else value

    for guard in about_sizes:
        shown = re.sub(r"L\['(\w+)'\]", r"\1", guard).replace(".size()", ".shape").replace("{", "(").replace("}", ")")
        symbols.require(_formula.evaluate(guard, look_up, compute), f"the program was exported for inputs with {shown}")
