"""The classic U-Net, with padded convolutions and batch norms."""

import torch
from torch import nn


def _block(inputs: int, outputs: int) -> nn.Module:
    layers = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self, base_channels: int) -> None:
        super().__init__()
        widths = [base_channels << level for level in range(4)]
        self.encoders = nn.ModuleList(map(_block, [3, *widths], widths))
        self.bottom = _block(widths[-1], 2 * widths[-1])
        self.upsamplers = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in reversed(widths))
        self.decoders = nn.ModuleList(_block(2 * width, width) for width in reversed(widths))
        self.head = nn.Conv2d(base_channels, 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for encoder in self.encoders:
            skips.append(encoder(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.bottom(x)
        for upsampler, decoder in zip(self.upsamplers, self.decoders, strict=True):
            x = decoder(torch.cat([upsampler(x), skips.pop()], 1))
        return self.head(x)
