"""DG-YOLO's domain invariant module: a classifier of water that the backbone learns to fool."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

DOMAINS = 7
_WIDTH = 64


def ramp(progress: float) -> float:
    """From 0 to nearly 1, so that an untrained classifier's gradients do not reach the backbone."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, scale: float) -> Tensor:
        context.scale = scale
        return features.view_as(features)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -context.scale * gradient, None


class DomainClassifier(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        # Batch norm would let the originals into the loss. With no norm at all, the backbone could
        # raise the loss without limit just by growing its features.
        self.layers = nn.Sequential(
            nn.Conv2d(channels, _WIDTH, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.LayerNorm(_WIDTH),
            nn.Linear(_WIDTH, DOMAINS),
        )

    def forward(self, features: Tensor, domains: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """The mean loss and the accuracy over the restyled images: 0 and NaN if there are none."""
        logits = self.layers(ReverseGradient.apply(features, ramp(progress))).float()
        labels, restyled = domains - 1, domains.count_nonzero()
        loss = F.cross_entropy(logits, labels, ignore_index=-1, reduction="sum")
        return loss / restyled.clamp(min=1), (logits.argmax(1) == labels).sum() / restyled
