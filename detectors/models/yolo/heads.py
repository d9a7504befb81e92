"""YOLOv3's layers after the backbone, in the order of Darknet's weight files."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from detectors.models.darknet import SLOPE
from detectors.models.yolo.anchors import PER_SCALE

_OBJECT_PRIOR = 0.01


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(SLOPE, inplace=True),
    )


class _Head(nn.Module):
    def __init__(self, inputs: int, width: int, classes: int, *, first: bool) -> None:
        super().__init__()
        self.lateral = None if first else _convolution(2 * width, width, 1)
        self.trunk = nn.Sequential(
            _convolution(inputs + (0 if first else width), width, 1),
            _convolution(width, 2 * width, 3),
            _convolution(2 * width, width, 1),
            _convolution(width, 2 * width, 3),
            _convolution(2 * width, width, 1),
        )
        self.widen = _convolution(width, 2 * width, 3)
        self.output = nn.Conv2d(2 * width, PER_SCALE * (5 + classes), 1)
        # Starting at the base rates spares the first steps a flood of background gradient.
        start = [0, 0, 0, 0, math.log(_OBJECT_PRIOR), *[-math.log(classes)] * classes]
        self.output.bias = nn.Parameter(torch.tensor(start * PER_SCALE))

    def forward(self, features: Tensor, coarser: Tensor | None) -> tuple[Tensor, Tensor]:
        if self.lateral is not None:
            upsampled = F.interpolate(self.lateral(coarser), scale_factor=2.0)
            features = torch.cat([upsampled, features], 1)
        trunk = self.trunk(features)
        output = self.output(self.widen(trunk)).permute(0, 2, 3, 1)
        return trunk, output.unflatten(3, (PER_SCALE, -1)).flatten(1, 3)


class Heads(nn.ModuleList):
    """From the backbone's maps, finest first, to [N, P, 5 + classes] in the order of `Grid`."""

    def __init__(self, channels: list[int], width: int, classes: int) -> None:
        super().__init__(
            _Head(inputs, width >> level, classes, first=level == 0)
            for level, inputs in enumerate(reversed(channels))
        )

    def forward(self, maps: list[Tensor]) -> Tensor:
        trunk, outputs = None, []
        for head, features in zip(self, reversed(maps), strict=True):
            trunk, output = head(features, trunk)
            outputs.append(output)
        return torch.cat(outputs[::-1], 1).float()
