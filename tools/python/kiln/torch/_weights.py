"""Telling cheaply whether the weights that were compiled in are still those of the model."""

import weakref
from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np
import torch

_SAMPLE_BYTES = 64

_version = attrgetter("_version")


def can_watch(weights: object) -> bool:
    """A tensor that was made in inference mode does not count its changes."""
    return type(weights) in (torch.Tensor, torch.nn.Parameter) and not weights.is_inference()  # type: ignore[attr-defined]


def _samples(weights: torch.Tensor) -> list[memoryview]:
    """Views of the first, middle and last bytes."""
    if weights.numel() == 0:
        return []
    span = 1 + sum((extent - 1) * stride for extent, stride in zip(weights.shape, weights.stride(), strict=True))
    # `numpy()` would forbid resizing the tensor from then on.
    memory = np.from_dlpack(weights.detach().as_strided([span], [1]).view(torch.uint8)).data
    if len(memory) <= 4 * _SAMPLE_BYTES:
        return [memory]
    return [memory[start:][:_SAMPLE_BYTES] for start in (0, len(memory) // 2, -_SAMPLE_BYTES)]


class Snapshot:
    """Of some tensors at one time. `on_death` is called once any of them is gone.

    PyTorch counts each tensor's changes, but for those through `.data` or NumPy. Samples of the contents catch these
    too if they change the whole tensor, as merging an adapter or averaging weights does.
    """

    def __init__(self, tensors: Sequence[torch.Tensor], on_death: Callable[[], object]) -> None:
        self._references = [weakref.ref(weights, lambda _: on_death()) for weights in tensors]
        # These keep the memory alive, so that no other tensor gets its address.
        self._samples = [sample for weights in tensors for sample in _samples(weights)]
        self._addresses = list(map(torch.Tensor.data_ptr, tensors))
        self._versions = list(map(_version, tensors))
        self._contents = b"".join(self._samples)

    def matches(self, tensors: Sequence[torch.Tensor]) -> bool:
        return (
            list(map(torch.Tensor.data_ptr, tensors)) == self._addresses
            and list(map(_version, tensors)) == self._versions
            and b"".join(self._samples) == self._contents
        )
