"""Kiln's C API, for PyTorch's tensors."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from pathlib import Path

import torch

_DEVICES = {"cpu": 1, "cuda": 2}
_CODES = {torch.int64: 0, torch.float16: 2, torch.float32: 2}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def _views(tensors: Sequence[torch.Tensor]) -> ctypes.Array[_Tensor]:
    def view(tensor: torch.Tensor) -> _Tensor:
        shape = (ctypes.c_int64 * tensor.dim())(*tensor.shape)
        dtype = (_CODES[tensor.dtype], 8 * tensor.element_size(), 1)
        return _Tensor(tensor.data_ptr(), _DEVICES[tensor.device.type], 0, tensor.dim(), *dtype, shape)

    return (_Tensor * len(tensors))(*map(view, tensors))


class BoundModel:
    """Each call runs an artifact on the same contiguous tensors, on PyTorch's current stream."""

    def __init__(self, runtime: Path, artifact: Path, inputs: Sequence[torch.Tensor], output: torch.Tensor) -> None:
        self._api = ctypes.CDLL(str(runtime))
        self._api.KilnLastError.restype = ctypes.c_char_p
        model, session = ctypes.c_void_p(), ctypes.c_void_p()
        self._check(self._api.KilnModelLoad(bytes(artifact), None, ctypes.byref(model)))
        weakref.finalize(self, self._api.KilnModelFree, model)
        self._check(self._api.KilnSessionCreate(model, None, ctypes.byref(session)))
        weakref.finalize(self, self._api.KilnSessionFree, session)
        if output.is_cuda:
            stream = torch.cuda.current_stream().cuda_stream or 1
            self._check(self._api.KilnSessionSetStream(session, ctypes.c_void_p(stream)))
        self._tensors = (*inputs, output)
        self._arguments = (session, _views(inputs), len(inputs), _views([output]), 1)

    def __call__(self) -> torch.Tensor:
        self._check(self._api.KilnSessionRun(*self._arguments))
        return self._tensors[-1]

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._api.KilnLastError().decode(errors="replace"))
