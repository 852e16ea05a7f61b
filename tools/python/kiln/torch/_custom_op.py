"""A kernel as an operator of PyTorch."""

import functools
import hashlib
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from kiln._module import BufferInfo, PrimFunc, parse
from kiln._objects import TensorType
from kiln.errors import UnsupportedError
from kiln.script import R
from kiln.torch import _formula
from kiln.torch._convert.call import Call, Converter, name_of
from kiln.torch._convert.scalar import compute
from kiln.torch._convert.tensors import full, require_supported

# Of the operators that have been made, which PyTorch too keeps for as long as the process lives.
converters: dict[str, Converter] = {}
_made: dict[str, tuple[PrimFunc, torch.library.CustomOpDef]] = {}


def torch_op(kernel: PrimFunc, name: str | None = None) -> torch.library.CustomOpDef:
    """Compiles a kernel, and registers it as an operator that `torch.compile` and `torch.export` can trace.

    The operator takes the buffers that the kernel reads, and then an integer for each size that is no whole extent of
    one. It returns those that the kernel writes, as new tensors. The kernel must write the whole of each that it does
    not also read. Kiln's importer makes `R.call_tir` of the operator again.

    Args:
        kernel: From a script, from tensor expressions or from a schedule.
        name: Such as `"my_library::blur"`. The default is the kernel's with a hash of its text, and so is the same in
            every process.
    """
    if not isinstance(kernel, PrimFunc):
        raise TypeError(f"expected a kernel, such as `@T.prim_func` makes, got {type(kernel).__name__}")
    name = name or f"kiln::{_identifier(kernel.name)}_{hashlib.sha256(kernel.script().encode()).hexdigest()[:12]}"
    if not re.fullmatch(r"(?a)[^\W\d]\w*::[^\W\d]\w*", name):
        raise ValueError(f"an operator's name is like 'my_library::blur', not {name!r}")
    if name in _made:
        if _made[name][0] != kernel:
            raise ValueError(f"{name!r} is the operator of another kernel already")
        return _made[name][1]
    adapter = _Adapter(kernel)
    definition = torch.library.custom_op(name, adapter.run, mutates_args=(), schema=adapter.schema())
    definition.register_fake(adapter.fake)
    converters[name_of(definition._opoverload)] = adapter.convert
    _made[name] = kernel, definition
    return definition


def _identifier(name: str) -> str:
    return re.sub(r"(?a)\W|^(?=\d)", "_", name)


class _Adapter:
    """What PyTorch and the importer need to know of a kernel."""

    def __init__(self, kernel: PrimFunc) -> None:
        self._kernel = kernel
        self._model = kernel._compiled
        # The compiler knows the names as they are printed, which makes them distinct.
        printed: Any = next(iter(parse(kernel.script()).values()))
        self._buffers: dict[str, BufferInfo] = {buffer.name: buffer for buffer in printed.params}
        self._all_sizes = [size.name() for size in printed._module.kernel_sizes(printed.name)]
        self._tensors = [self._buffers[info.name] for info in self._model.inputs if info.name in self._buffers]
        self._sizes = [info.name for info in self._model.inputs if info.name not in self._buffers]
        self._results = [self._buffers[info.name] for info in self._model.outputs]
        for buffer in self._buffers.values():
            require_supported(getattr(torch, buffer.dtype, buffer.dtype))
        if not self._results:
            raise UnsupportedError(f"`{kernel.name}` writes no buffer")

    def schema(self) -> str:
        kinds = ["Tensor"] * len(self._tensors) + ["SymInt"] * len(self._sizes)
        # A name of the kernel's may be a keyword of PyTorch's.
        parameters = ", ".join(f"{kind} input_{position}" for position, kind in enumerate(kinds))
        count = len(self._results)
        return f"({parameters}) -> " + ("Tensor" if count == 1 else f"({', '.join(['Tensor'] * count)})")

    def run(self, *arguments: Any) -> Any:
        # The results are torch tensors if the first input is one.
        if self._tensors:
            return self._model(*arguments)
        return _one_or_all(self._model.run(arguments, self._empty_results(self._symbols(arguments))))

    def fake(self, *arguments: Any) -> Any:
        pairs = list(zip(self._tensors, arguments, strict=False))
        for buffer, given in pairs:
            if given.dtype != getattr(torch, buffer.dtype):
                raise TypeError(self._mismatch(buffer, given))
            if given.ndim != len(buffer.shape):
                raise ValueError(self._mismatch(buffer, given))
        symbols = self._symbols(arguments)
        for buffer, given in pairs:
            for extent, expected in zip(given.shape, _shape(buffer, symbols), strict=True):
                torch._check_value(extent == expected, functools.partial(self._mismatch, buffer, given))
        return _one_or_all(self._empty_results(symbols))

    def convert(self, call: Call, *arguments: Any) -> Any:
        symbols = self._symbols(arguments)
        shapes = {buffer.name: _shape(buffer, symbols, compute) for buffer in self._results}
        types = [TensorType(shapes[buffer.name], buffer.dtype) for buffer in self._results]
        sizes = [symbols[name] for name in self._all_sizes]
        # A graph passes the outputs last. One that stands earlier, or that is read too, is updated in a copy.
        given = {buffer.name: value for buffer, value in zip(self._tensors, arguments, strict=False)}
        names = list(self._buffers)
        passed = names[: max((names.index(name) + 1 for name in given), default=0)]
        inputs = [given[it] if it in given else full(shapes[it], 0, self._buffers[it].dtype) for it in passed]
        in_place = [passed.index(name) if name in passed else -1 for name in shapes]
        if max(in_place) < 0:
            return R.call_tir(self._kernel, inputs, types, sizes)
        return R.call_tir_inplace(self._kernel, inputs, in_place, types, sizes)

    def _mismatch(self, buffer: BufferInfo, given: torch.Tensor) -> str:
        expected = f"`{buffer.name}` of `{self._kernel.name}` is {buffer.dtype}{list(buffer.shape)}"
        return f"{expected}, but is given {given.dtype}{list(given.shape)}"

    def _symbols(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        """The value of each size of the kernel, by name."""
        symbols = dict(zip(self._sizes, arguments[len(self._tensors) :], strict=True))
        for buffer, given in zip(self._tensors, arguments, strict=False):
            for extent, size in zip(buffer.shape, given.shape, strict=True):
                symbols.setdefault(str(extent), size)
        return symbols

    def _empty_results(self, symbols: dict[str, Any]) -> list[torch.Tensor]:
        return [torch.empty(_shape(it, symbols), dtype=getattr(torch, it.dtype), device="cpu") for it in self._results]


def _shape(buffer: BufferInfo, symbols: dict[str, Any], apply: Callable[..., Any] = operator.call) -> list[Any]:
    return [_formula.evaluate(str(extent), symbols.get, apply) for extent in buffer.shape]


def _one_or_all(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)
