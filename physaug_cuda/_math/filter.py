"""The cross-correlation and the stretch, on float64 [N, C, H, W] values."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def per_image(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def correlate(batch: Tensor, kernel: Tensor) -> Tensor:
    """Each image, padded with zeros, with its own kernel or all with one."""
    (height, width), size = batch.shape[-2:], kernel.shape[-1]
    weights = kernel.to(batch.device, torch.float64).reshape(-1, size, size)
    padded = functional.pad(batch, [size // 2] * 4)
    total = padded.new_zeros(batch.shape)
    for row in range(size):
        for column in range(size):
            shifted = padded[..., row : row + height, column : column + width]
            total = total + per_image(weights[:, row, column]) * shifted
    return total


def stretch(filtered: Tensor, frames: int = 1) -> Tensor:
    """Scales each channel's magnitudes to 0..1, in each clip of so many `frames`."""
    magnitude = filtered.abs().unflatten(0, (filtered.shape[0] // frames, frames))
    low = magnitude.amin(dim=(1, -2, -1), keepdim=True)
    high = magnitude.amax(dim=(1, -2, -1), keepdim=True)
    return ((magnitude - low) / (high - low + 1e-5)).flatten(0, 1)
