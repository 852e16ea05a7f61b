"""What is raced. Both ends make each module from here, with weights of their own."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import torch

from . import networks

Shapes = dict[str, tuple[int, ...]]


@dataclasses.dataclass(frozen=True)
class Case:
    network: Callable[[], torch.nn.Module]
    shapes: Shapes
    dtype: torch.dtype  # In which all contestants multiply.
    library: str = ""  # Set for a single operator, which PyTorch hands to this library.
    trace_shapes: Shapes = dataclasses.field(default_factory=dict)  # Small ones, where a CPU would take long to export.
    uses_libraries: bool = False
    mark: float | None = None  # The speed-up to reach on an H100, over the library or else over torch.compile.

    @property
    def is_mixed(self) -> bool:
        """Whether Kiln takes the network in float32, with --mixed-precision."""
        return not self.library and self.dtype == torch.float16

    @property
    def stored_dtype(self) -> torch.dtype:
        return torch.float32 if self.is_mixed else self.dtype

    def make_module(self) -> torch.nn.Module:
        """No two weights are equal, and no norm does nothing, so neither the exporter nor an engine can drop one."""
        module = self.network().eval().requires_grad_(False)
        for weight in module.state_dict().values():
            if weight.dim() == 4:
                torch.nn.init.kaiming_normal_(weight)
            elif weight.dim() == 1:
                weight.mul_(0.5).add_(0.2 * torch.rand_like(weight))
        for layer in module.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.running_var.add_(0.3)  # So that activations keep their size from block to block.
        return module.to(self.stored_dtype)

    def make_inputs(self, shapes: Shapes | None = None) -> list[torch.Tensor]:
        return [
            torch.randint(networks.Bert.VOCABULARY, shape)
            if name == "ids"
            else torch.randn(shape).to(self.stored_dtype)
            for name, shape in (shapes or self.shapes).items()
        ]


def _gemm(m: int, n: int, k: int, dtype: torch.dtype, mark: float | None = None) -> Case:
    return Case(networks.Product, {"a": (m, k), "b": (k, n)}, dtype, "cuBLAS", {"a": (2, 2), "b": (2, 2)}, mark=mark)


def _convolution(side: int, channels: int) -> Case:
    shapes: Shapes = {"images": (32, side, side, channels)}
    return Case(lambda: networks.Convolution(channels), shapes, torch.float16, "cuDNN", {"images": (1, 3, 3, channels)})


_IMAGE: Shapes = {"image": (1, 3, 224, 224)}
_TOKENS: Shapes = {"ids": (1, 128)}

# Those with a mark come first, in case time runs out.
CASES = {
    "gemm_4096_float16": _gemm(4096, 4096, 4096, torch.float16, mark=0.8),
    "resnet50_float16": Case(networks.resnet50, _IMAGE, torch.float16, mark=1),
    "bert_float16": Case(networks.Bert, _TOKENS, torch.float16, mark=1),
    "gemm_512x3072x768_float16": _gemm(512, 3072, 768, torch.float16),
    "gemm_4096_float32": _gemm(4096, 4096, 4096, torch.float32),
    "conv_56x64_float16": _convolution(56, 64),
    "conv_14x256_float16": _convolution(14, 256),
    "resnet50_float16_libraries": Case(networks.resnet50, _IMAGE, torch.float16, uses_libraries=True),
    "resnet50_float32": Case(networks.resnet50, _IMAGE, torch.float32),
    "bert_float32": Case(networks.Bert, _TOKENS, torch.float32),
}
