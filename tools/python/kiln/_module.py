"""Modules and their functions. None of them ever changes."""

from __future__ import annotations

import operator
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kiln import _files, _native
from kiln._files import StrPath
from kiln._objects import Binding, Size, Value, from_native

if TYPE_CHECKING:
    from kiln._model import Model


class _Member:
    """A function, within a module that has all that it calls."""

    def __init__(self, module: _native.Module, name: str) -> None:
        self._module = module
        self.name = name

    @property
    def params(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def script(self) -> str:
        """Its text, which `kiln.parse` reads."""
        return self._alone().text()

    def show(self) -> None:
        print(self.script(), end="")

    def __str__(self) -> str:
        return self.script()

    def __repr__(self) -> str:
        return f"<kiln.{type(self).__name__} {self.name}>"

    def __eq__(self, other: object) -> bool:
        """Structural: the names of the functions and of their variables do not count."""
        return isinstance(other, _Member) and self._alone("main").difference(other._alone("main")) is None

    def __hash__(self) -> int:
        return hash(tuple(param.dtype for param in self.params))

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (Module._of(self._alone()), self.name)

    def _alone(self, name: str | None = None) -> _native.Module:
        return _native.Module().with_functions([(name or self.name, self._module, self.name)])

    @cached_property
    def _compiled(self) -> Model:
        from kiln._compile import compile

        return compile(self)


@dataclass(frozen=True)
class BufferInfo:
    """A parameter of a kernel."""

    name: str
    shape: tuple[Size, ...]
    dtype: str
    is_written: bool


class PrimFunc(_Member):
    """A kernel: loops over buffers."""

    @property
    def params(self) -> tuple[BufferInfo, ...]:
        parameters = self._module.kernel_parameters(self.name)
        return tuple(BufferInfo(name, from_native(shape), dtype, written) for name, shape, dtype, written in parameters)

    def script(self) -> str:
        return self._module.kernel_text(self.name)

    def __call__(self, /, *tensors: Any, **named: Any) -> Any:
        """Compiles it for this machine, once, and runs it.

        Given the buffers that it reads, it returns those that it writes. Given all, it writes them in place.
        """
        model = self._compiled
        if named or len(tensors) != len(self._names) or len(tensors) == len(model.inputs):
            return model(*tensors, **named)
        given = dict(zip(self._names, tensors, strict=True))
        inputs = {info.name: given[info.name] for info in model.inputs if info.name in given}
        # What is both read and written goes through a copy, since an output cannot overlap an input.
        out = [None if info.name in inputs else given[info.name] for info in model.outputs]
        for info, result in zip(model.outputs, model.run(inputs, out), strict=True):
            if info.name in inputs:
                given[info.name][...] = result
        return None

    @cached_property
    def _names(self) -> list[str]:
        """As the compiler knows them, once printing has made them distinct identifiers."""
        return [param.name for param in parse(self._alone("main").text())["main"].params]


class Function(_Member):
    """A graph of operators on whole tensors."""

    @property
    def params(self) -> tuple[Value, ...]:
        return tuple(map(Value, _native.graph_params(self._module, self.name)))

    @property
    def bindings(self) -> tuple[Binding, ...]:
        """In the order in which they run, without those inside branches and loops."""
        return tuple(map(Binding._of, _native.graph_bindings(self._module, self.name)))

    @property
    def results(self) -> tuple[Value, ...]:
        return tuple(Value(value) for _, value in _native.graph_results(self._module, self.name))

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Compiles it for this machine, once, and runs it."""
        return self._compiled(*inputs, **named)


class Module(Mapping[str, PrimFunc | Function]):
    """Kernels and graph functions by name. `==` is structural."""

    def __init__(self, functions: Mapping[str, PrimFunc | Function] | None = None) -> None:
        self._native = _with(_native.Module(), functions or {})

    @classmethod
    def _of(cls, native: _native.Module) -> Module:
        module = cls()
        module._native = native
        return module

    @classmethod
    def load(cls, path: StrPath) -> Module:
        """Reads a script, and its constants from `PATH.constants`. It is parsed, never run."""
        with open(path, "rb"):
            return cls._of(_native.Module.load(_files.encode(path)))

    def save(self, path: StrPath) -> None:
        """Writes its script, and its large constants to `PATH.constants`."""
        self._native.save(_files.encode(path))

    def updated(self, functions: Mapping[str, PrimFunc | Function]) -> Module:
        """A module in which these functions are added, or replace those of the same names."""
        return Module._of(_with(self._native, functions))

    def script(self) -> str:
        """Its text, in which large constants are `metadata[...]`."""
        return self._native.text()

    def show(self) -> None:
        print(self.script(), end="")

    def difference(self, other: Module) -> str | None:
        """Where the two first differ, or None if they are equal."""
        return self._native.difference(other._native)

    @cached_property
    def _functions(self) -> dict[str, PrimFunc | Function]:
        kernels: dict[str, PrimFunc | Function] = {
            name: PrimFunc(self._native, name) for name in self._native.kernels()
        }
        return kernels | {name: Function(self._native, name) for name in self._native.graphs()}

    def __getitem__(self, name: str) -> Any:
        """A PrimFunc or a Function."""
        if name not in self._functions:
            raise KeyError(f"the module has no function {name!r}; it has {', '.join(self) or 'none'}")
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Module) and self.difference(other) is None

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
            self.save(Path(folder, "module.py"))
            return _unpickle, ({file.name: file.read_bytes() for file in Path(folder).iterdir()},)

    def __str__(self) -> str:
        return self.script()

    def __repr__(self) -> str:
        return f"<kiln.Module with {', '.join(self) or 'no functions'}>"


def _unpickle(files: dict[str, bytes]) -> Module:
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        for name, contents in files.items():
            Path(folder, name).write_bytes(contents)
        return Module.load(Path(folder, "module.py"))


def _with(module: _native.Module, functions: Mapping[str, PrimFunc | Function]) -> _native.Module:
    for name, function in functions.items():
        if not isinstance(function, _Member):
            raise TypeError(f"{name!r} must be a PrimFunc or a Function, not {type(function).__name__}")
    # Kernels first: a graph's own kernel then gets another name if a different one has taken it.
    ordered = sorted(functions.items(), key=lambda item: isinstance(item[1], Function))
    module = module.with_functions([(name, function._module, function.name) for name, function in ordered])
    module.verify()
    return module


def parse(text: str) -> Module:
    """Reads a script. It is parsed, never run."""
    return Module._of(_native.Module.parse("<script>", text, 1, []))
