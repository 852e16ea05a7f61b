"""Gives an architecture of the zoo seeded weights, and writes it as ONNX."""

import pathlib
import tempfile
import warnings
from typing import Any

import numpy as np
import torch

from tools.bench.models.case import BenchError, Case
from tools.bench.models.zoo import ARCHITECTURES, Architecture


class TensorsInTensorOut(torch.nn.Module):  # type: ignore[misc]
    """Hides that models from transformers take all inputs but the first by keyword, and return a record."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.model = architecture.module
        self.keywords = list(architecture.inputs)[1:]

    def forward(self, first: torch.Tensor, *others: torch.Tensor) -> Any:
        result = self.model(first, **dict(zip(self.keywords, others, strict=True)))
        return result if isinstance(result, torch.Tensor) else result[0]


def imitate_training(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    # Fresh biases are 0 and fresh scales are 1: an engine could drop them, or get them wrong unnoticed.
    for parameter in module.parameters():
        if parameter.dim() == 1:
            parameter.mul_(0.5).add_(0.2 * torch.rand_like(parameter))

    # Without true statistics, activations vanish or explode with depth.
    batch_norms = [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in batch_norms:
        layer.train()
        layer.momentum = 1.0
    if batch_norms:
        module(*inputs)
    module.eval()


def _write(architecture: Architecture, case: Case) -> None:
    module = TensorsInTensorOut(architecture).eval()
    inputs = tuple(architecture.inputs.values())
    with torch.no_grad():
        imitate_training(module, inputs)
        np.savez(case.expected, output=module(*inputs).numpy())
    np.savez(case.inputs, **{name: tensor.numpy() for name, tensor in architecture.inputs.items()})
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of each Python condition that it fixes.
        torch.onnx.export(
            module,
            inputs,
            case.model,
            input_names=list(architecture.inputs),
            output_names=["output"],
            dynamic_axes={name: dict(enumerate(architecture.symbols)) for name in architecture.inputs},
            opset_version=17,
            dynamo=False,
        )


def export(name: str, folder: pathlib.Path) -> None:
    """Makes `folder`, whole or not at all, with the model, its inputs and PyTorch's result."""
    if name not in ARCHITECTURES:
        raise BenchError(f"expected an .onnx file or one of {', '.join(ARCHITECTURES)}")
    torch.manual_seed(0)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as parent:
        staged = pathlib.Path(parent, name)
        staged.mkdir()
        _write(ARCHITECTURES[name](), Case.in_folder(staged))
        staged.rename(folder)
