"""From a model to an artifact."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kiln import _cache, _compiler, _sources, transform
from kiln._files import StrPath
from kiln._host import BackEnd, Functions, Host
from kiln._model import Model, Place, open_model
from kiln._module import Module
from kiln._progress import Progress
from kiln._sources import Source
from kiln.errors import ArtifactError, CompileError, UnsupportedError

InputShapes = str | Mapping[str, Sequence[int | str | None]]
Target = str | Mapping[str, Any]


def shapes_option(shapes: InputShapes | None) -> list[str]:
    if isinstance(shapes, Mapping):
        if awkward := [name for name in shapes if re.search(r"""^[\s'"{]|[\s'"]$|:\s*[\[(]""", name)]:
            raise UnsupportedError(f"input_shapes cannot name the input {awkward[0]!r}")
        extents = {name: ",".join("-1" if it is None else str(it) for it in shape) for name, shape in shapes.items()}
        shapes = " ".join(f"{name}:[{shape}]" for name, shape in extents.items())
    return [f"--input-shapes={shapes}"] if shapes else []


def _custom_options(custom_ops: Mapping[str, StrPath] | None) -> list[str]:
    return [f"--custom-op={name}={Path(path).absolute()}" for name, path in (custom_ops or {}).items()]


def _records_option(path: StrPath | None) -> list[str]:
    return [f"--tuning-records={Path(path).absolute()}"] if path else []


def _run(command: str, source: Source, output: Path, options: list[str], progress: Progress | None = None) -> None:
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        path = str(source.write(Path(folder)))
        arguments = [command, path, f"--output={output.absolute()}", *options]
        alias = (path, source.title) if path.startswith(folder) else None
        _compiler.run(arguments + ["--print-progress"] * bool(progress), progress.advance if progress else None, alias)


def _import(source: Source, options: list[str]) -> Module:
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        if not source.is_onnx:
            return Module.load(source.write(Path(folder)))
        _run("opt", source, Path(folder, "module.py"), options)
        return Module.load(Path(folder, "module.py"))


def from_onnx(
    model: Any, *, input_shapes: InputShapes | None = None, custom_ops: Mapping[str, StrPath] | None = None
) -> Module:
    """Imports an ONNX model, given as a path, a `ModelProto` or its bytes. The options are those of `compile`."""
    source = _sources.source_of(model)
    if not source.is_onnx:
        raise TypeError(f"{source.title} is not an ONNX model")
    return _import(source, shapes_option(input_shapes) + _custom_options(custom_ops))


def _prepare(
    model: Any,
    target: Target,
    input_shapes: InputShapes | None,
    strict_math: bool,
    mixed_precision: str | None,
    pipeline: transform.Pass | None,
    back_ends: Sequence[BackEnd],
    custom_ops: Mapping[str, StrPath] | None,
) -> tuple[Source, list[str]]:
    """Does what needs Python, and gives what is left to the compiler."""
    shapes, custom = shapes_option(input_shapes), _custom_options(custom_ops)
    code = _compiler.code_options(target, strict_math, mixed_precision)
    if not (pipeline is None or callable(pipeline) or isinstance(pipeline, str)):
        raise TypeError("`pipeline` is one pass: join several with kiln.transform.Sequential")
    if pipeline is None and not back_ends:
        return _sources.source_of(model), shapes + custom + code
    module = _sources.as_module(model)
    if module is None:
        source = _sources.source_of(model)
        module = _import(source, shapes + custom)
        shapes, custom = ([], []) if source.is_onnx else (shapes, custom)
    with transform.options(target=target, strict_math=strict_math):
        if pipeline is not None:
            module = transform.Sequential([pipeline])(module)
        if back_ends:
            # Patterns should see folded weights and plain convolutions.
            prepare = transform.builtin("optimization", without=["use-winograd"])
            module = transform.Sequential([prepare, *map(transform.offload, back_ends)])(module)
    return _sources.source_of(module), shapes + custom + code


def _key(source: Source, options: list[str], scripts: Iterable[StrPath], records: StrPath | None) -> str | None:
    settings = [json.dumps([_compiler.identity(), options]).encode()]
    digest = hashlib.sha256()
    try:
        for part in itertools.chain(settings, source.contents(), *map(_sources.file_contents, map(Path, scripts))):
            digest.update(hashlib.sha256(part).digest())
        if records:
            digest.update(Path(records).read_bytes())
    except (_sources.UnhashableError, OSError):
        return None
    return digest.hexdigest()


def build(
    source: Source,
    options: list[str],
    host: Host,
    place: Place,
    display: Progress | None,
    *,
    uses_cache: bool,
    scripts: Sequence[StrPath] = (),
    records: StrPath | None = None,
    may_change: bool = True,
) -> Model:
    """Compiles and loads. With `may_change`, the source is files, which may change after they have been hashed."""
    key = _key(source, options, scripts, records) if uses_cache and _cache.is_enabled() else None
    if key and (cached := _cache.find(key)):
        with contextlib.suppress(ArtifactError, OSError):
            return open_model(cached, host, place, may_be_foreign=True)
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        artifact = Path(folder, "model.so")
        try:
            _run("compile", source, artifact, options, display)
        except CompileError as error:
            if str(error).startswith("--output"):
                raise CompileError("the target has no `.so` to load: write it with kiln.export") from None
            raise
        compiled = open_model(artifact, host, place, may_be_foreign=True)
        if key and (not may_change or key == _key(source, options, scripts, records)):
            _cache.store(key, artifact)
        return compiled


def compile(
    model: Any,
    target: Target = "llvm",
    *,
    input_shapes: InputShapes | None = None,
    strict_math: bool = False,
    mixed_precision: str | None = None,
    tuning_records: StrPath | None = None,
    threads: int | None = None,
    gpu: int = 0,
    pipeline: transform.Pass | None = None,
    back_ends: Sequence[BackEnd] = (),
    functions: Functions | None = None,
    custom_ops: Mapping[str, StrPath] | None = None,
    cache: bool = True,
    progress: bool | None = None,
) -> Model:
    """Compiles a model to native code and loads it.

    Args:
        model: The path of an ONNX file, a script or a `.pt2`; an `onnx.ModelProto` or its bytes; a `torch.export`
            program; or a Kiln module or function.
        target: The default is this machine's CPU. A model for what the machine lacks can be saved, but not called.
        input_shapes: Such as `{"image": [1, 3, 224, 224], "ids": ["n:1..64", 128]}`. None leaves an extent open.
        strict_math: Forgo the algebraic rewrites that change rounding.
        mixed_precision: "float16" or "bfloat16", in which products then take their factors. They add in float32.
        tuning_records: The file of `kiln tune`, whose chosen schedules are taken.
        threads: By default all models share one thread for each core.
        gpu: Which one runs a model for a GPU.
        pipeline: Runs before Kiln's own passes, which then do whatever is left.
        back_ends: Outside back ends, which take the parts of the graph that they match.
        functions: What the model calls by name, besides those of `kiln.register_func`.
        custom_ops: For an ONNX model, the script of each `"domain::Name"`.
        cache: Whether to look on disk for the result of an equal compile, and to leave this one's there.
        progress: Whether to show a line on stderr. By default long compiles do, on a terminal or in a notebook.

    Raises:
        CompileError: The model or an option is invalid.
        UnsupportedError: The model needs something that Kiln lacks.
    """
    host = Host(functions or {}, back_ends)
    scripts = list((custom_ops or {}).values())
    with Progress("kiln.compile", progress) as display:
        source, options = _prepare(
            model, target, input_shapes, strict_math, mixed_precision, pipeline, back_ends, custom_ops
        )
        options += _records_option(tuning_records)
        return build(
            source,
            options,
            host,
            Place(threads, gpu),
            display,
            uses_cache=cache,
            scripts=scripts,
            records=tuning_records,
            may_change=isinstance(model, str | os.PathLike),
        )


def export(
    model: Any,
    path: StrPath,
    target: Target = "llvm",
    *,
    input_shapes: InputShapes | None = None,
    strict_math: bool = False,
    mixed_precision: str | None = None,
    tuning_records: StrPath | None = None,
    separate_weights: bool = False,
    pipeline: transform.Pass | None = None,
    back_ends: Sequence[BackEnd] = (),
    custom_ops: Mapping[str, StrPath] | None = None,
    progress: bool | None = None,
) -> None:
    """Compiles a model to a file, as `kiln compile` does: its suffix chooses a shared or static library or a `.tar`.

    With `separate_weights`, those go to `PATH.weights`. The other options are those of `compile`.
    """
    with Progress("kiln.export", progress) as display:
        source, options = _prepare(
            model, target, input_shapes, strict_math, mixed_precision, pipeline, back_ends, custom_ops
        )
        options += _records_option(tuning_records)
        _run("compile", source, Path(path), options + ["--separate-weights"] * separate_weights, display)
