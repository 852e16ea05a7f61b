"""Layers, whose parameters have PyTorch's names and shapes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kiln.nn._module import Module, Parameter
from kiln.script import R

Pair = int | tuple[int, int]


class ModuleList(Module):
    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self._modules = list(modules)

    def _members(self) -> Iterator[tuple[str, object]]:
        yield from ((str(index), module) for index, module in enumerate(self._modules))
        yield from (member for member in super()._members() if member[0] != "_modules")

    def append(self, module: Module) -> None:
        self._modules.append(module)

    def __getitem__(self, index: int) -> Module:
        return self._modules[index]

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)


class Sequential(ModuleList):
    def __init__(self, *modules: Module) -> None:
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x


class Linear(Module):
    def __init__(self, in_features: int, out_features: int, bias: bool = True, dtype: str = "float32") -> None:
        self.weight = Parameter((out_features, in_features), dtype)
        self.bias = Parameter((out_features,), dtype) if bias else None

    def forward(self, x: Any) -> Any:
        return R.linear(x, self.weight, self.bias)


class Conv2D(Module):
    """Of (batch, channel, height, width)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: str = "float32",
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"{groups} groups do not divide {in_channels} and {out_channels} channels")
        kernel = (kernel_size, kernel_size) if isinstance(kernel_size, int) else kernel_size
        self.weight = Parameter((out_channels, in_channels // groups, *kernel), dtype)
        self.bias = Parameter((out_channels,), dtype) if bias else None
        self.stride, self.padding, self.dilation, self.groups = stride, padding, dilation, groups

    def forward(self, x: Any) -> Any:
        y = R.nn.conv2d(x, self.weight, self.stride, self.padding, self.dilation, self.groups)
        return y if self.bias is None else y + R.reshape(self.bias, (-1, 1, 1))


class Embedding(Module):
    def __init__(self, num_embeddings: int, embedding_dim: int, dtype: str = "float32") -> None:
        self.weight = Parameter((num_embeddings, embedding_dim), dtype)

    def forward(self, x: Any) -> Any:
        return R.take(self.weight, x, axis=0)


class LayerNorm(Module):
    def __init__(self, normalized_shape: int | Sequence[int], eps: float = 1e-5, dtype: str = "float32") -> None:
        shape = (normalized_shape,) if isinstance(normalized_shape, int) else normalized_shape
        self.weight, self.bias, self.eps = Parameter(shape, dtype), Parameter(shape, dtype), eps

    def forward(self, x: Any) -> Any:
        return R.nn.layer_norm(x, self.weight, self.bias, axis=-len(self.weight.shape), epsilon=self.eps)


class RMSNorm(Module):
    """Over the last axis. As in PyTorch, `eps` defaults to the epsilon of the type that it computes in."""

    def __init__(self, hidden_size: int, eps: float | None = None, dtype: str = "float32") -> None:
        self.weight = Parameter((hidden_size,), dtype)
        self.eps = (2.0**-52 if dtype == "float64" else 2.0**-23) if eps is None else eps

    def forward(self, x: Any) -> Any:
        return R.nn.rms_norm(x, self.weight, axes=-1, epsilon=self.eps)


class ReLU(Module):
    def forward(self, x: Any) -> Any:
        return R.nn.relu(x)


class GELU(Module):
    def forward(self, x: Any) -> Any:
        return R.nn.gelu(x)


class SiLU(Module):
    def forward(self, x: Any) -> Any:
        return R.nn.silu(x)
