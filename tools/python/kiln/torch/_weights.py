"""Telling whether the weights that were compiled in are still those of the model.

PyTorch does not count writes through `.data` or NumPy, so only the contents can tell.
"""

import functools
import weakref
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from kiln._compile import compile
from kiln._model import Model
from kiln._module import parse

_PARTS, _LANES = 16, 64
_ALIGNMENT = 64
_ROW_BYTES = _PARTS * _LANES * 4
_LEAST_HASHED_BYTES = 8 * _ROW_BYTES

# Each step is a bijection of its lane's hash, so a change to one word always shows.
_HASH_KERNEL = f"""
@T.prim_func
def hash_words[rows](
    Words: T.Buffer(({_PARTS}, rows, {_LANES}), "uint32"), Hashes: T.Buffer(({_PARTS}, {_LANES}), "uint32")
):
    for part in T.parallel({_PARTS}):
        Lanes = T.alloc_buffer(({_LANES},), "uint32", scope="local")
        for lane in T.vectorized({_LANES}):
            Lanes[lane] = T.uint32(1)
        for row in range(rows):
            for lane in T.vectorized({_LANES}):
                mixed = (Lanes[lane] ^ Words[part, row, lane]) * T.uint32(2654435761)
                Lanes[lane] = mixed ^ (mixed >> T.uint32(15))
        for lane in T.vectorized({_LANES}):
            Hashes[part, lane] = Lanes[lane]
"""


@functools.cache
def _hasher(threads: int | None) -> Model:
    return compile(parse(_HASH_KERNEL)["hash_words"], threads=threads)


def _memory_of(weights: torch.Tensor) -> NDArray[np.uint8]:
    """From its first byte to its last."""
    steps = [(extent - 1) * stride for extent, stride in zip(weights.shape, weights.stride(), strict=True)]
    span = 1 + sum(steps) if weights.numel() else 0
    # `numpy()` would forbid resizing the tensor from then on.
    return np.from_dlpack(weights.detach().as_strided([span], [1]).view(torch.uint8)).view(np.uint8)


class Snapshot:
    """Of some tensors at one time. `on_death` is called once any of them is gone."""

    def __init__(self, tensors: Sequence[torch.Tensor], threads: int | None, on_death: Callable[[], object]) -> None:
        self._references = [weakref.ref(weights, lambda _: on_death()) for weights in tensors]
        self._threads = threads
        # These views keep the memory alive, so that no other tensor gets its address.
        self._compared: list[memoryview] = []
        self._hashed: list[NDArray[np.uint32]] = []
        for weights in tensors:
            self._watch(_memory_of(weights), weights.data_ptr())
        self._addresses = list(map(torch.Tensor.data_ptr, tensors))
        self._contents = self._digest()

    def matches(self, tensors: Sequence[torch.Tensor]) -> bool:
        return list(map(torch.Tensor.data_ptr, tensors)) == self._addresses and self._digest() == self._contents

    def _watch(self, memory: NDArray[np.uint8], address: int) -> None:
        if memory.size < _LEAST_HASHED_BYTES:
            self._compared.append(memory.data)
            return
        begin = -address % _ALIGNMENT
        end = memory.size - (memory.size - begin) % _ROW_BYTES
        self._compared += [memory[:begin].data, memory[end:].data]
        self._hashed.append(memory[begin:end].view(np.uint32).reshape(_PARTS, -1, _LANES))

    def _digest(self) -> bytes:
        return b"".join([*self._compared, *(_hasher(self._threads)(words).data for words in self._hashed)])
