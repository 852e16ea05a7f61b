"""The slow paths between Python's arrays and dense DLPack tensors, which the extension calls."""

import math
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from kiln.errors import UnsupportedError

Array = npt.NDArray[Any]

# A number or a list takes the declared type if it is of this kind or an earlier one.
_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "V": 2}


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bool" or (name.rstrip("123468") in ("int", "uint", "float") and _packed_bits(name) is None):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(f"NumPy has no {name}: install ml_dtypes, or pass torch tensors") from None
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def _packed_bits(name: str) -> int | None:
    """Of the types that are narrower than a byte."""
    return {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}.get(name)


def _from_numbers(numbers: object, name: str, dtype: str) -> Array:
    wanted = numpy_dtype(dtype)
    natural = np.asarray(numbers)
    if natural.size and _KINDS.get(natural.dtype.kind, 3) > _KINDS[wanted.kind]:
        raise TypeError(f"`{name}`: expected numbers that fit {dtype}, got {natural.dtype}")
    converted = np.asarray(numbers, wanted)
    # NumPy checks Python's integers, but wraps its own.
    if wanted.kind in "iu" and (lost := natural[converted != natural]).size:
        raise OverflowError(f"`{name}`: {lost[0]} does not fit {dtype}")
    return converted


def _pack(array: Array) -> tuple[Array, str, tuple[int, ...]]:
    elements = array.reshape(-1).view(np.uint8)
    if bits := _packed_bits(array.dtype.name):
        planes = np.unpackbits(elements[:, None], axis=1, count=bits, bitorder="little")
        elements = np.packbits(planes.reshape(-1), bitorder="little")
    return elements, array.dtype.name, array.shape


def coerce(value: Any, name: str, dtype: str | None) -> object:
    """Gives a dense tensor, or (bytes, element type, shape). `dtype` is None for a tensor that will be written."""
    torch = sys.modules.get("torch")
    if dtype is None:
        is_dense = isinstance(value, np.ndarray) and value.flags.carray
        if is_dense and value.dtype.isbuiltin == 2 and not _packed_bits(value.dtype.name):
            return _pack(value)
        raise ValueError(f"`{name}` is written in place, so it must be a contiguous, aligned and writable tensor")
    if torch is not None and isinstance(value, torch.Tensor):
        if not hasattr(type(value), "__dlpack_c_exchange_api__"):
            raise UnsupportedError(f"Kiln needs PyTorch 2.10 or later, not {torch.__version__}")
        return value.detach().clone(memory_format=torch.contiguous_format)
    if isinstance(value, np.generic | np.ndarray):
        array = np.asarray(value)
    elif isinstance(value, bool | int | float | list | tuple):
        array = _from_numbers(value, name, dtype)
    elif hasattr(value, "__dlpack__"):
        array = np.from_dlpack(value)
    else:
        raise TypeError(f"`{name}`: expected a NumPy array or a DLPack tensor, got {type(value).__name__}")
    is_extension = array.dtype.isbuiltin == 2 and array.dtype.type.__module__ == "ml_dtypes"
    if not is_extension and (array.dtype.kind not in "biuf" or array.dtype.itemsize > 8):
        raise TypeError(f"`{name}`: expected {dtype}, got {array.dtype}")
    array = np.require(array, array.dtype if is_extension else array.dtype.newbyteorder("="), ["C", "A"])
    return _pack(array) if is_extension else array


def note_write(tensor: Any) -> None:
    """So that autograd refuses a backward pass that needs the old values."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(tensor, torch.Tensor):
        torch.autograd.graph.increment_version(tensor)


def unpack(packed: Array, dtype: str, shape: list[int]) -> Array:
    if bits := _packed_bits(dtype):
        planes = np.unpackbits(packed, count=bits * math.prod(shape), bitorder="little")
        packed = np.packbits(planes.reshape(-1, bits), axis=1, bitorder="little")
    return packed.view(numpy_dtype(dtype)).reshape(shape)
