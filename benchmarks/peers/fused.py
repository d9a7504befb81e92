"""What every peer's PhysAug is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from benchmarks.images import full_scale
from benchmarks.peers.draws import CHANNELS, Tables


class Levels(NamedTuple):
    """The output is `value · scale + shift` for a value in 0..1. Both are [C, 1, 1]."""

    scale: Tensor
    shift: Tensor

    @staticmethod
    def of(dtype: torch.dtype, device: torch.device) -> Levels:
        scale = torch.full((CHANNELS, 1, 1), float(full_scale(dtype)), device=device)
        return Levels(scale, torch.zeros_like(scale))

    @staticmethod
    def normalising(mean: list[float], std: list[float], device: torch.device) -> Levels:
        means, stds = (torch.tensor(each, device=device)[:, None, None] for each in (mean, std))
        return Levels(1 / stds, -means / stds)


Extremes = tuple[Tensor, Tensor]

# No peer has our generator: this is torch.randn when timed, and torch.ones when checked.
Noise = Callable[..., Tensor] | None

# Fills `out` from `images`, both [N, C, H, W]. Gain and mix are 1, as in both presets.
Augment = Callable[[Tensor, Tensor, Tables, Levels, Noise], None]


def noise_like(noise: Noise, like: Tensor) -> Tensor | None:
    return None if noise is None else noise(like.shape, device=like.device)


def half_level(dtype: torch.dtype) -> float:
    """A cast to an integer truncates."""
    return 0.0 if dtype.is_floating_point else 0.5


class Folded(NamedTuple):
    """The tables as tensors, with every constant folded in that need not meet each pixel."""

    kernel: Tensor
    rows: Tensor
    columns: Tensor
    scale: Tensor
    low: Tensor  # clip(clip(x) + airlight) is one clamp of x + airlight
    high: Tensor

    def stretch(self, extremes: Extremes) -> tuple[Tensor, Tensor]:
        """The gain and offset in `clamp(|g|·gain + offset + rows @ columns, low, high)`."""
        gain = self.scale / (extremes[1] - extremes[0] + 1e-5)
        return gain, self.low - extremes[0] * gain


def fold(tables: Tables, levels: Levels, source: torch.dtype, target: torch.dtype) -> Folded:
    kernel, rows, columns, airlight = map(torch.as_tensor, tables)
    scale, shift = levels.scale, levels.shift + half_level(target)
    low = torch.addcmul(shift, airlight.view(-1, 1, 1, 1), scale)
    return Folded(kernel / full_scale(source), rows * scale, columns, scale, low, scale + shift)


def extremes_of(magnitude: Tensor) -> Extremes:
    return magnitude.amin((2, 3), keepdim=True), magnitude.amax((2, 3), keepdim=True)
