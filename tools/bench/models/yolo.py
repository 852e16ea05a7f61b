"""A detector with the structure and the sizes of YOLOv8-nano."""

import torch
from torch import nn

CLASSES = 80
BINS = 16  # A box's distance to each side is a distribution over this many cells.
STRIDES = (8, 16, 32)


def _conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs, eps=1e-3), nn.SiLU()
    )


class _C2f(nn.Module):  # type: ignore[misc]
    """Half of the channels go through a chain of bottlenecks, and the result of each joins both halves."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        self.width, self.residual = outputs // 2, residual
        self.first = _conv(inputs, outputs)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(_conv(self.width, self.width, 3), _conv(self.width, self.width, 3)) for _ in range(depth)
        )
        self.last = _conv((2 + depth) * self.width, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = list(self.first(x).split(self.width, 1))
        for bottleneck in self.bottlenecks:
            y = bottleneck(parts[-1])
            parts.append(parts[-1] + y if self.residual else y)
        return self.last(torch.cat(parts, 1))


class _Sppf(nn.Module):  # type: ignore[misc]
    """A pyramid of three max pools, each of the one before."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.last = _conv(channels, channels // 2), _conv(2 * channels, channels)
        self.pool = nn.MaxPool2d(5, 1, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        return self.last(torch.cat(parts, 1))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(_conv(inputs, outputs, 3, 2), _C2f(outputs, outputs, depth, residual=True))


def _branch(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_conv(inputs, outputs, 3), _conv(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1))


class _Head(nn.Module):  # type: ignore[misc]
    """Gives, for each cell of each level, a box's centre and size and then the scores of the classes.

    Boxes are in fractions of the image. In pixels, they would dwarf any error in the scores.
    """

    def __init__(self, channels: tuple[int, ...], image_size: int) -> None:
        super().__init__()
        self.boxes = nn.ModuleList(_branch(inputs, 4 * BINS) for inputs in channels)
        self.scores = nn.ModuleList(_branch(inputs, CLASSES) for inputs in channels)
        centres, strides = [], []
        for stride in STRIDES:
            axis = torch.arange(image_size // stride) + 0.5
            centres.append(torch.stack(torch.meshgrid(axis, axis, indexing="xy")).flatten(1))
            strides.append(torch.full([len(axis) ** 2], stride / image_size))
        self.register_buffer("centres", torch.cat(centres, 1))
        self.register_buffer("strides", torch.cat(strides))
        self.register_buffer("bins", torch.arange(float(BINS)).view(1, BINS, 1, 1))

    def forward(self, *levels: torch.Tensor) -> torch.Tensor:
        cells = [
            torch.cat([box(x), score(x)], 1).flatten(2)
            for x, box, score in zip(levels, self.boxes, self.scores, strict=True)
        ]
        boxes, scores = torch.cat(cells, 2).split([4 * BINS, CLASSES], 1)
        distributions = boxes.view(1, 4, BINS, -1).transpose(1, 2).softmax(1)
        before, after = nn.functional.conv2d(distributions, self.bins).view(1, 4, -1).split(2, 1)
        low, high = self.centres - before, self.centres + after
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * self.strides, scores.sigmoid()], 1)


class Yolo(nn.Module):  # type: ignore[misc]
    def __init__(self, image_size: int) -> None:
        super().__init__()
        self.stage3 = nn.Sequential(_conv(3, 16, 3, 2), _stage(16, 32, 1), _stage(32, 64, 2))
        self.stage4 = _stage(64, 128, 2)
        self.stage5 = nn.Sequential(_stage(128, 256, 1), _Sppf(256))
        self.upsample = nn.Upsample(scale_factor=2, mode="nearest")
        self.top_down4, self.top_down3 = _C2f(384, 128), _C2f(192, 64)
        self.downsample3, self.bottom_up4 = _conv(64, 64, 3, 2), _C2f(192, 128)
        self.downsample4, self.bottom_up5 = _conv(128, 128, 3, 2), _C2f(384, 256)
        self.head = _Head((64, 128, 256), image_size)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        p3 = self.stage3(image)
        p4 = self.stage4(p3)
        p5 = self.stage5(p4)
        p4 = self.top_down4(torch.cat([self.upsample(p5), p4], 1))
        p3 = self.top_down3(torch.cat([self.upsample(p4), p3], 1))
        p4 = self.bottom_up4(torch.cat([self.downsample3(p3), p4], 1))
        p5 = self.bottom_up5(torch.cat([self.downsample4(p4), p5], 1))
        return self.head(p3, p4, p5)
