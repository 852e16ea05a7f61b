"""The kinds of model that can be compiled, each as a file for the compiler and as contents to hash."""

import mmap
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kiln._module import Function, Module, PrimFunc
from kiln.errors import UnsupportedError

# The key of an entry of TensorProto.external_data, and the tag and length of the value that every writer puts next.
_LOCATION = re.compile(rb"\n\x08location(\x12[\x80-\xff]?[\x00-\x7f])?")


class UnhashableError(Exception):
    """Not all that a model depends on can be found, so it must not be cached."""


@dataclass(frozen=True)
class Source:
    title: str
    contents: Callable[[], Iterable[Any]]  # Objects with the buffer protocol.
    write: Callable[[Path], Path]  # Into a folder, unless it is a file already.
    is_onnx: bool


def _mapped(path: Path) -> Any:
    if not path.is_file():
        raise UnhashableError
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if path.stat().st_size else b""


def _external_files(model: Any) -> set[bytes]:
    """Finds more than there are rather than fewer, and needs no protobuf."""
    names = set()
    for match in _LOCATION.finditer(model):
        if match[1] is None:
            raise UnhashableError
        length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(match[1][1:]))
        names.add(bytes(model[match.end() : match.end() + length]))
    return names


def file_contents(path: Path) -> Iterator[Any]:
    yield path.suffix.encode("utf-8", "surrogateescape")
    yield (model := _mapped(path))
    if path.suffix == ".py":
        constants = Path(f"{path}.constants")
        yield _mapped(constants) if constants.exists() else b""
        return
    for name in sorted(_external_files(model)):
        if b"\0" in name:
            raise UnhashableError
        # A model that is a link may have its data beside either end.
        found = [
            file for folder in (path.parent, path.resolve().parent) if (file := folder / os.fsdecode(name)).exists()
        ]
        for file in dict.fromkeys(file.resolve() for file in found):
            yield _mapped(file)


def files_of(path: Path) -> dict[Path, Path]:
    """A model's file and those that it needs, by their paths from its folder."""
    try:
        others = [f"{path.name}.constants"] if path.suffix == ".py" else _external_files(_mapped(path))
    except UnhashableError:
        raise UnsupportedError(f"cannot tell which files {path.name} needs") from None
    names = [Path(os.fsdecode(name)) for name in others if "\0" not in os.fsdecode(name)]
    inside = [name for name in names if not name.is_absolute() and ".." not in name.parts]
    folders = (path.resolve().parent, path.parent)
    return {Path(path.name): path} | {name: it / name for it in folders for name in inside if (it / name).is_file()}


def _from_bytes(model: bytes) -> Source:
    def write(folder: Path) -> Path:
        (folder / "model.onnx").write_bytes(model)
        return folder / "model.onnx"

    return Source("the ONNX model", lambda: [b".onnx", model], write, is_onnx=True)


def _from_large_proto(model: Any) -> Source:
    def contents() -> Iterable[Any]:
        raise UnhashableError

    def write(folder: Path) -> Path:
        copy = type(model)()
        copy.CopyFrom(model)  # Saving takes the weights out.
        sys.modules["onnx"].save(copy, folder / "model.onnx", save_as_external_data=True, location="weights")
        return folder / "model.onnx"

    return Source("the ONNX model", contents, write, is_onnx=True)


def _from_module(module: Module) -> Source:
    def write(folder: Path) -> Path:
        module.save(folder / "module.py")
        return folder / "module.py"

    return Source(
        "the module", lambda: [b"module", module.script().encode(), *module._native.constants()], write, False
    )


def _is_instance(model: object, module: str, name: str) -> bool:
    """An instance cannot exist unless its library has been imported."""
    return module in sys.modules and isinstance(model, getattr(sys.modules[module], name))


def as_module(model: Any) -> Module | None:
    """None for what only the compiler can read."""
    if isinstance(model, Module):
        return model
    if isinstance(model, PrimFunc | Function):
        return Module({model.name: model})
    if _is_instance(model, "torch.export", "ExportedProgram"):
        from kiln.torch import from_exported_program

        return from_exported_program(model)
    return None


def source_of(model: Any) -> Source:
    if (module := as_module(model)) is not None:
        return _from_module(module)
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        path.stat()
        if path.suffix == ".pt2":
            import torch

            return source_of(torch.export.load(path))
        # Absolute, so that it cannot pass for an option.
        return Source(path.name, lambda: file_contents(path), lambda _: path.absolute(), path.suffix != ".py")
    if isinstance(model, bytes | bytearray):
        return _from_bytes(bytes(model))
    if _is_instance(model, "onnx", "ModelProto"):
        weights = sum(tensor.ByteSize() for tensor in model.graph.initializer)
        return _from_large_proto(model) if weights > 2**30 else _from_bytes(model.SerializeToString())
    if _is_instance(model, "torch.nn", "Module"):
        raise TypeError("export a PyTorch module first: kiln.compile(torch.export.export(model, example_inputs))")
    kinds = "a path, an ONNX model, a torch.export program or a Kiln module"
    raise TypeError(f"expected {kinds}, got {type(model).__name__}")
