"""One loaded model that several threads call. Each engine lets go of the GIL while it computes."""

import ctypes
import pathlib
from collections.abc import Callable

import numpy as np
import onnxruntime

Request = dict[str, np.ndarray]
Caller = Callable[[Request], np.ndarray]

INT64 = 1 << 16 | 64 << 8


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int64),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class Kiln:
    """With the default options, and a session for each caller."""

    def __init__(self, runtime: pathlib.Path, artifact: pathlib.Path) -> None:
        self._api = ctypes.CDLL(str(runtime))
        self._api.KilnLastError.restype = ctypes.c_char_p
        self._api.KilnSessionResult.restype = ctypes.POINTER(DLTensor)
        self._model = ctypes.c_void_p()
        self._check(self._api.KilnModelLoad(bytes(artifact), None, ctypes.byref(self._model)))

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._api.KilnLastError().decode())

    def new_caller(self) -> Caller:
        session = ctypes.c_void_p()
        self._check(self._api.KilnSessionCreate(self._model, None, ctypes.byref(session)))

        def call(request: Request) -> np.ndarray:
            views = [
                DLTensor(a.ctypes.data, 1, a.ndim, INT64, (ctypes.c_int64 * a.ndim)(*a.shape)) for a in request.values()
            ]
            self._check(self._api.KilnSessionRun(session, (DLTensor * len(views))(*views), len(views), None, 0))
            result = self._api.KilnSessionResult(session, 0).contents
            elements = ctypes.cast(result.data, ctypes.POINTER(ctypes.c_float))
            return np.ctypeslib.as_array(elements, result.shape[: result.ndim]).copy()

        return call


class OnnxRuntime:
    """One session for all callers, as its makers advise."""

    def __init__(self, model: pathlib.Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def new_caller(self) -> Caller:
        return lambda request: np.asarray(self._session.run(None, request)[0])
