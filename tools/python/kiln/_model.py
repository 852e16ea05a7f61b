"""Compiled models."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kiln import _files, _native
from kiln._files import StrPath
from kiln._host import BackEnd, Functions, Host
from kiln._signature import Inputs, Signature, ValueInfo


@dataclass(frozen=True)
class Place:
    """Where a model runs."""

    threads: int | None
    gpu: int

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"threads must be at least 1, not {self.threads}")


class _OpenArtifact:
    """Keeps the files open, so that they can be saved after the cache has dropped them."""

    def __init__(self, path: StrPath, weights: StrPath | None, place: Place) -> None:
        self.place = place
        self.code = self._open(path)
        self.weights = None if weights is None else self._open(weights)
        self._name = os.fspath(path)

    def _open(self, path: StrPath) -> int:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    @cached_property
    def loaded(self) -> _native.Artifact:
        path = f"/proc/self/fd/{self.code}"
        weights = None if self.weights is None else f"/proc/self/fd/{self.weights}".encode()
        try:
            return _native.Artifact.load(path.encode(), weights, self.place.threads or 0, self.place.gpu)
        except Exception as error:
            raise type(error)(str(error).replace(path, self._name)) from None


class Model:
    """One entry of an artifact, from `kiln.compile` or `kiln.load`. Any number of threads may call it at once."""

    def __init__(self, artifact: _OpenArtifact, host: Host, entry: str | None = None) -> None:
        self._artifact = artifact
        self._host = host
        self._entry = entry

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs the model on tensors that are given by position or by name. An optional input may be left out.

        Returns the only output, or a tuple of several. They are NumPy arrays, or torch tensors if the first input is.
        """
        if named or len(inputs) != self._input_count:
            inputs = self._signature.in_order(inputs, named)
        return self._runner.run(inputs, (), self._host)

    def run(self, inputs: Inputs, out: Sequence[Any] | None = None) -> tuple[Any, ...]:
        """As a call, but always returns a tuple. `out` has a tensor to fill, or None, for each output."""
        if not isinstance(out, list | tuple | None):
            raise TypeError("`out` must be a list of outputs")
        results = self._runner.run(self._signature.collect(inputs), tuple(out or ()), self._host)
        return (results,) if len(self.outputs) == 1 else results

    @property
    def inputs(self) -> tuple[ValueInfo, ...]:
        return self._signature.inputs

    @property
    def outputs(self) -> tuple[ValueInfo, ...]:
        return self._signature.outputs

    @property
    def target(self) -> str:
        """The target whose code runs."""
        return self._artifact.loaded.target()

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of all the artifact's entries. `model[name]` is another of them."""
        return tuple(name for name, _, _ in self._artifact.loaded.entries())

    def __getitem__(self, entry: str) -> Model:
        if entry not in self.entries:
            raise KeyError(f"the model has no entry {entry!r}; it has {', '.join(self.entries)}")
        return self._siblings.setdefault(entry, Model(self._artifact, self._host, entry))

    def save(self, path: StrPath) -> None:
        """Writes the artifact, which `kiln.load`, the command line and the C runtime all take."""
        if Path(path).suffix == ".a" or (Path(path).suffix == ".tar") != self._is_tar():
            raise ValueError(f"the artifact is not of the kind that {os.fspath(path)} suggests: kiln.export makes each")
        if self._artifact.weights is not None:
            _files.copy_open_file(self._artifact.weights, f"{os.fspath(path)}.weights")
        _files.copy_open_file(self._artifact.code, path)

    def __reduce__(self) -> tuple[Any, ...]:
        files = [self._artifact.code, self._artifact.weights]
        code, weights = [None if it is None else Path(f"/proc/self/fd/{it}").read_bytes() for it in files]
        return _unpickle, (code, weights, self._artifact.place, self._host, self._entry)

    def __repr__(self) -> str:
        if "loaded" not in vars(self._artifact):
            return "<kiln.Model for another machine>"
        return f"<kiln.Model {self._signature}>"

    def _is_tar(self) -> bool:
        return os.pread(self._artifact.code, 5, 257) == b"ustar"

    @cached_property
    def _siblings(self) -> dict[str, Model]:
        return {}

    @cached_property
    def _signature(self) -> Signature:
        return Signature(next(entry for entry in self._artifact.loaded.entries() if self._entry in (None, entry[0])))

    @cached_property
    def _input_count(self) -> int:
        return len(self.inputs)

    @cached_property
    def _runner(self) -> _native.Runner:
        return self._artifact.loaded.runner(self._signature.name)


def native_artifact(model: Model) -> _native.Artifact:
    return model._artifact.loaded


def files_of(model: Model) -> tuple[str, str, str]:
    """The paths of its artifact and of any separate weights, while it lives, and any entry that was chosen."""
    code, weights = model._artifact.code, model._artifact.weights
    return f"/proc/self/fd/{code}", "" if weights is None else f"/proc/self/fd/{weights}", model._entry or ""


def _unpickle(code: bytes, weights: bytes | None, place: Place, host: Host, entry: str | None) -> Model:
    with tempfile.TemporaryDirectory(prefix="kiln-") as folder:
        Path(folder, "model").write_bytes(code)
        if weights is not None:
            Path(folder, "model.weights").write_bytes(weights)
        return open_model(Path(folder, "model"), host, place, entry=entry, may_be_foreign=True)


def open_model(
    path: StrPath,
    host: Host,
    place: Place,
    *,
    weights: StrPath | None = None,
    entry: str | None = None,
    may_be_foreign: bool = False,
) -> Model:
    """A model for another machine can be saved, and refuses everything else."""
    artifact = _OpenArtifact(path, weights, place)
    try:
        _ = artifact.loaded
    except NotImplementedError:
        if not may_be_foreign:
            raise
    except OSError:
        # The runtime opened the artifact by another name, so it has not found weights beside it.
        if weights is not None or not Path(path).is_file():
            raise
        beside = f"{os.fspath(path)}.weights"
        return open_model(path, host, place, weights=beside, entry=entry, may_be_foreign=may_be_foreign)
    return Model(artifact, host, entry)


def load(
    path: StrPath,
    *,
    threads: int | None = None,
    gpu: int = 0,
    weights: StrPath | None = None,
    functions: Functions | None = None,
    back_ends: Sequence[BackEnd] = (),
) -> Model:
    """Loads an artifact. It is native code: loading one is trusting it.

    Args:
        path: A shared library or a `.tar`.
        threads: By default all models share one thread for each core.
        gpu: Which one runs a model for a GPU.
        weights: A pack to use instead of the artifact's own separate weights.
        functions: What the model calls by name, besides those of `kiln.register_func`.
        back_ends: Those that it was compiled with.
    """
    return open_model(path, Host(functions or {}, back_ends), Place(threads, gpu), weights=weights)
