"""The waves and their mask, in float64."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from physaug_cuda._math.filter import per_image

_CANVAS = 1024


def each_wave(frequency: Tensor, angle: Tensor, strength: Tensor, size: Sequence[int]) -> Tensor:
    """sin(2π·f·(u·cos θ + v·sin θ) − π/4) on the canvas, with a norm of 32, resized to `size`."""
    axis = torch.linspace(-512, 512, _CANVAS, dtype=torch.float64, device=frequency.device)
    turn, angle = 2 * math.pi * frequency.double()[..., None], angle.double()[..., None]
    # The wave is the imaginary part of an outer product, and resizing treats the axes apart.
    rows = _resize(torch.exp(1j * (turn * angle.cos() * axis - math.pi / 4)), size[0])
    columns = _resize(torch.exp(1j * (turn * angle.sin() * axis)), size[1])
    amplitude = strength.double() * 32 / (_CANVAS / math.sqrt(2))
    return amplitude[..., None, None] * (rows[..., :, None] * columns[..., None, :]).imag


def _resize(line: Tensor, pixels: int) -> Tensor:
    """Linear interpolation between half-pixel centres."""
    centres = torch.arange(pixels, dtype=torch.float64, device=line.device) + 0.5
    position = (centres * _CANVAS / pixels - 0.5).clamp(0, _CANVAS - 1)
    weight = position.frac()
    return line[..., position.long()] * (1 - weight) + line[..., position.ceil().long()] * weight


def mask(center: Tensor, depth: Tensor, size: Sequence[int]) -> Tensor:
    """1 − depth + depth·bell, as [N, 1, H, W], with the bell min-max scaled over the image."""
    y, x = (torch.arange(n, dtype=torch.float64, device=center.device) / n for n in size)
    center_y, center_x = (per_image(part) for part in center.double().unbind(dim=1))
    exponent = -((y[:, None] - center_y) ** 2 + (x - center_x) ** 2) / (2 * (1 / 6) ** 2)
    bell = (exponent - exponent.amax(dim=(-2, -1), keepdim=True)).exp()
    span = 1 - bell.amin(dim=(-2, -1), keepdim=True)
    shortfall = torch.where(span < 1e-6, 0, (1 - bell) / span.clamp(min=1e-6))
    return 1 - per_image(depth.double()) * shortfall
