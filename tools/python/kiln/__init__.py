"""Kiln compiles deep-learning models to native code, and runs them.

model = kiln.compile("model.onnx")
scores = model(image)
"""

import importlib
from typing import TYPE_CHECKING, Any

from kiln import llm, nn, relax, rpc, script, te, transform
from kiln._compile import compile, export, from_onnx
from kiln._host import BackEnd, Composite, register_func
from kiln._model import Model, load
from kiln._module import Function, Module, PrimFunc, parse
from kiln._native import VERSION as _VERSION
from kiln._schedule import Schedule
from kiln._session import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    SessionOptions,
    get_available_providers,
)
from kiln._signature import ValueInfo
from kiln._tune import TunedKernel, TuneReport, tune
from kiln.errors import ArtifactError, CompileError, KilnError, ScheduleError, UnsupportedError

if TYPE_CHECKING:
    from kiln.torch import torch_op as torch_op

__version__ = f"{_VERSION // 10000}.{_VERSION // 100 % 100}.{_VERSION % 100}"

__all__ = [
    "ArtifactError",
    "BackEnd",
    "CompileError",
    "Composite",
    "ExecutionMode",
    "Function",
    "GraphOptimizationLevel",
    "InferenceSession",
    "KilnError",
    "Model",
    "Module",
    "PrimFunc",
    "Schedule",
    "ScheduleError",
    "SessionOptions",
    "TuneReport",
    "TunedKernel",
    "UnsupportedError",
    "ValueInfo",
    "compile",
    "export",
    "from_onnx",
    "get_available_providers",
    "llm",
    "load",
    "nn",
    "parse",
    "register_func",
    "relax",
    "rpc",
    "script",
    "te",
    "transform",
    "tune",
]


def __getattr__(name: str) -> Any:
    # These need PyTorch or ONNX, which take long to import and may be missing.
    if name in ("torch", "onnx_backend"):
        return importlib.import_module(f"kiln.{name}")
    if name == "torch_op":
        return importlib.import_module("kiln.torch").torch_op
    raise AttributeError(f"module 'kiln' has no attribute {name!r}")
