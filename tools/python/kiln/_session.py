"""ONNX Runtime's interface, so that `import kiln as ort` is the only change."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kiln._compile import compile
from kiln._model import Model
from kiln._signature import ValueInfo
from kiln.errors import UnsupportedError

_CPU = "CPUExecutionProvider"

_ONNX_NAMES = {"float32": "float", "float64": "double"}


class GraphOptimizationLevel(enum.IntEnum):
    """Has no effect: Kiln always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Has no effect: kernels run one after another, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


def get_available_providers() -> list[str]:
    """Only that of the CPU."""
    return [_CPU]


class SessionOptions:
    """Only `intra_op_num_threads` has an effect. Any other of ONNX Runtime's options may be set."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


def _type_name(info: ValueInfo) -> str:
    if info.item is not None:
        return f"{'seq' if info.kind == 'sequence' else 'optional'}({_type_name(info.item)})"
    return f"tensor({_ONNX_NAMES.get(info.dtype, info.dtype.replace('_', ''))})"


def _node_arg(info: ValueInfo) -> NodeArg:
    extents = enumerate(() if info.kind == "sequence" else info.shape or ())
    # The importer has named the sizes that the model left unnamed.
    shape = [None if extent == f"{info.name}_dim{axis}" else extent for axis, extent in extents]
    return NodeArg(info.name, _type_name(info), shape)


class InferenceSession:
    """Compiles an ONNX model for this CPU. Further keywords are those of `kiln.compile`."""

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Any = None,
        **options: Any,
    ) -> None:
        names = [provider if isinstance(provider, str) else provider[0] for provider in providers or [_CPU]]
        if _CPU not in names:
            raise UnsupportedError(f"Kiln runs on the CPU, but the providers are {names}")
        options.setdefault("threads", getattr(sess_options, "intra_op_num_threads", 0) or None)
        self.model: Model = compile(path_or_bytes, **options)
        self._positions = {info.name: position for position, info in enumerate(self.model.outputs)}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """The outputs of these names, or all of them."""
        for name in output_names or ():
            if name not in self._positions:
                raise ValueError(f"there is no output `{name}`; the model has {', '.join(self._positions)}")
        results = self.model.run(input_feed)
        return [results[self._positions[name]] for name in output_names] if output_names else list(results)

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self.model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self.model.outputs]

    def get_providers(self) -> list[str]:
        return [_CPU]
