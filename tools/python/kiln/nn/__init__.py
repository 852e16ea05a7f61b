"""Models as classes of layers, as in PyTorch, that export to a module. `forward` uses the operators of `R`."""

from kiln.nn._layers import (
    GELU,
    Conv2D,
    Embedding,
    LayerNorm,
    Linear,
    ModuleList,
    ReLU,
    RMSNorm,
    Sequential,
    SiLU,
)
from kiln.nn._module import Module, Parameter, tensor_expr_op

__all__ = [
    "GELU",
    "Conv2D",
    "Embedding",
    "LayerNorm",
    "Linear",
    "Module",
    "ModuleList",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "Sequential",
    "SiLU",
    "tensor_expr_op",
]
