"""Running and timing models on a machine that runs `kiln-rpc serve`.

with kiln.rpc.connect("board:9090") as device:
    model = device.load(kiln.compile("model.onnx", device.target))
    scores, timing = model(image), model.time([image])
"""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kiln import _native
from kiln._files import StrPath
from kiln._model import Model, Place, files_of
from kiln._signature import Inputs, Signature, ValueInfo
from kiln.errors import ArtifactError

__all__ = ["Device", "KernelTime", "RemoteModel", "Timing", "connect", "lease"]


@dataclass(frozen=True)
class Timing:
    """Of one run."""

    median_ms: float
    mean_ms: float
    min_ms: float
    max_ms: float
    std_ms: float


@dataclass(frozen=True)
class KernelTime:
    """What one place that calls a kernel costs in a run, and the model's nodes that were fused into it."""

    kernel: str
    nodes: tuple[str, ...]
    count: float
    ms: float


class RemoteModel:
    """One entry of an artifact on a device, from `Device.load`. It takes and gives what a `kiln.Model` does."""

    def __init__(self, model: _native.RemoteModel, lock: threading.Lock) -> None:
        self._model = model
        self._lock = lock
        self._signature = Signature(model.entry())

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Returns the only output, or a tuple of several."""
        outputs = self.run(self._signature.in_order(inputs, named))
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, inputs: Inputs) -> tuple[Any, ...]:
        """As a call, but takes a list or a dictionary, and always returns a tuple."""
        with self._lock:
            return self._model.run(self._signature.collect(inputs))

    def time(self, inputs: Inputs, *, repeat: int = 10, number: int = 1) -> Timing:
        """After a warm-up, the device takes `repeat` samples, each the mean of `number` runs. State here is kept."""
        with self._lock:
            return Timing(*self._model.time(self._signature.collect(inputs), repeat, number))

    def profile(self, inputs: Inputs, *, repeat: int = 10, number: int = 1) -> list[KernelTime]:
        """The medians of such samples for each kernel call, in the model's order."""
        with self._lock:
            return [KernelTime(*call) for call in self._model.profile(self._signature.collect(inputs), repeat, number)]

    @property
    def inputs(self) -> tuple[ValueInfo, ...]:
        return self._signature.inputs

    @property
    def outputs(self) -> tuple[ValueInfo, ...]:
        return self._signature.outputs

    @property
    def target(self) -> str:
        """The target whose code runs."""
        return self._model.target()

    @property
    def threads(self) -> int:
        return self._model.threads()

    def __repr__(self) -> str:
        return f"<kiln.rpc.RemoteModel {self._signature}>"


class Device:
    """The sole use of a device, from `connect` or `lease`. Threads that share it take turns.

    Once it is closed, a request is interrupted, or the device ends the session, every use is a ConnectionError.
    """

    def __init__(self, remote: _native.Remote) -> None:
        self._remote = remote
        self._lock = threading.Lock()

    @property
    def target(self) -> str:
        """One that suits the device's CPU."""
        return self._remote.target()

    @property
    def time_limit(self) -> int:
        """The seconds after its start at which the device ends this session."""
        return self._remote.time_limit()

    def load(
        self,
        model: Model | StrPath,
        *,
        entry: str | None = None,
        weights: StrPath | None = None,
        threads: int | None = None,
        gpu: int = 0,
    ) -> RemoteModel:
        """Uploads a compiled model or the file of an artifact.

        Args:
            model: It must be compiled for the device.
            entry: By default that of the `Model`, or else the first.
            weights: A pack to use instead of the artifact's own separate weights.
            threads: By default one for each of the device's cores.
            gpu: Which of the device's runs a model for a GPU.
        """
        place = Place(threads, gpu)
        path, pack, own_entry = files_of(model) if isinstance(model, Model) else (model, "", "")
        if Path(path).suffix in (".onnx", ".tflite", ".py", ".pt2"):
            raise ArtifactError(f"{path} is not compiled: load kiln.compile(path, device.target) instead")
        os.stat(path)  # For the usual exceptions.
        files = os.fsencode(path), os.fsencode(weights or pack)
        with self._lock:
            return RemoteModel(self._remote.load(*files, entry or own_entry, place.threads or 0, place.gpu), self._lock)

    def close(self) -> None:
        """Frees the device for the next client. Another thread or a signal's handler may so end a request."""
        self._remote.hang_up()
        if self._lock.acquire(blocking=False):
            try:
                self._remote.close()
            finally:
                self._lock.release()

    def __repr__(self) -> str:
        return f"<kiln.rpc.Device {self.target}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(
    secret_file: StrPath | None,
    wait: float | None,
    address: str = "",
    command: Sequence[StrPath] = (),
    tracker: str = "",
    key: str = "",
) -> Device:
    if wait is not None and not wait >= 0:
        raise ValueError(f"wait must be a number of seconds, not {wait}")
    words, secret = list(map(os.fsencode, command)), os.fsencode(secret_file or "")
    return Device(_native.Remote.open(address, words, tracker, key, secret, math.inf if wait is None else wait))


def connect(
    address: str | None = None,
    *,
    command: Sequence[StrPath] | None = None,
    secret_file: StrPath | None = None,
    wait: float | None = None,
) -> Device:
    """Starts a session with one device.

    Args:
        address: As in "board:9090".
        command: Instead, one that leads there, such as `["ssh", "board", "kiln-rpc", "serve", "--stdio"]`.
        secret_file: Any address but loopback needs one. By default, KILN_RPC_SECRET_FILE names it.
        wait: How many seconds to wait behind other clients. By default there is no limit.
    """
    if bool(address) == bool(command) or isinstance(command, str) or not isinstance(address, str | None):
        raise TypeError("connect takes either an address as a string, or a command as a list of words")
    return _open(secret_file, wait, address or "", command or ())


def lease(tracker: str, key: str, *, secret_file: StrPath | None = None, wait: float | None = None) -> Device:
    """Starts a session with the next free device that is registered under `key`. The options are those of `connect`."""
    return _open(secret_file, wait, tracker=tracker, key=key)
