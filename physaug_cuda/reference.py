"""The maths in plain, differentiable torch: what every kernel is tested against.

These functions take [..., C, H, W] tensors, compute in float64 and round once, at the end.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from physaug_cuda._backend.dtypes import filtered_dtype, full_scale
from physaug_cuda._backend.tracing import is_compiling
from physaug_cuda._inputs.tensors import as_batch, shaped_like
from physaug_cuda._math.noise import pixel_noise
from physaug_cuda.params import Params

CANVAS = 1024


def physaug(images: Tensor, params: Params) -> Tensor:
    """Illumination, occlusion and airlight, blended over the images.

    With fewer draws than images, each serves a clip. A channel that they leave out is alpha.
    """
    batch = as_batch(images)
    frames = max(batch.shape[0] // max(params.kernel.shape[0], 1), 1)
    fields = params.to(images.device).as_dict()
    params = Params(**{name: x.repeat_interleave(frames, dim=0) for name, x in fields.items()})
    scaled = batch.double() / full_scale(images.dtype)
    original, alpha = scaled[:, : params.channels], scaled[:, params.channels :]

    filtered = random_filter(original, params.kernel)
    illumination = torch.where(_per_image(params.stretch), stretch(filtered, frames), filtered)

    size = batch.shape[-2:]
    waves = _each_wave(params.frequency, params.angle, params.strength, size)
    if is_compiling() or params.noise.any():  # a graph cannot branch on values
        noise = pixel_noise(params.seed, waves.shape[1:])
        waves = torch.where(_per_image(params.noise)[..., None], waves * noise, waves)
    occlusion = mask(params.center, params.depth, size) * waves.sum(dim=1)

    mix, gain = _per_image(params.mix.double()), _per_image(params.gain.double())
    scene = (mix * gain * (illumination + occlusion) + (1 - mix) * original).clamp(0, 1)
    augmented = (scene + _per_image(params.airlight.double())).clamp(0, 1)
    result = torch.cat([torch.where(_per_image(params.applied), augmented, original), alpha], dim=1)
    return shaped_like(_like(result * full_scale(images.dtype), batch, images.dtype), images)


def random_filter(images: Tensor, kernel: Tensor) -> Tensor:
    """Each image, on the 0..1 scale and padded with zeros, cross-correlated with its kernel."""
    batch = as_batch(images)
    (height, width), size = batch.shape[-2:], kernel.shape[-1]
    weights = kernel.to(batch.device, torch.float64).reshape(-1, size, size)
    padded = functional.pad(batch.double() / full_scale(images.dtype), [size // 2] * 4)
    total = padded.new_zeros(batch.shape)
    for row in range(size):
        for column in range(size):
            shifted = padded[..., row : row + height, column : column + width]
            total = total + _per_image(weights[:, row, column]) * shifted
    return shaped_like(_like(total, batch, filtered_dtype(images.dtype)), images)


def stretch(filtered: Tensor, frames: int = 1) -> Tensor:
    """Spreads each channel's magnitudes over 0..1, in each clip of so many `frames`."""
    magnitude = filtered.abs().unflatten(0, (filtered.shape[0] // frames, frames))
    low = magnitude.amin(dim=(1, -2, -1), keepdim=True)
    high = magnitude.amax(dim=(1, -2, -1), keepdim=True)
    return ((magnitude - low) / (high - low + 1e-5)).flatten(0, 1)


def planar_waves(
    frequency: Tensor,
    angle: Tensor,
    strength: Tensor,
    size: Sequence[int],
    *,
    center: Tensor | None = None,
    depth: Tensor | None = None,
    seed: Tensor | None = None,
) -> Tensor:
    """The [N, C, H, W] sum of [N, P, C] waves, with noise if `seed` is given, under a mask."""
    waves = _each_wave(frequency, angle, strength, size)
    if seed is not None:
        waves = waves * pixel_noise(seed, waves.shape[1:])
    total = waves.sum(dim=1)
    if center is not None and depth is not None:
        total = total * mask(center, depth, size)
    return total.to(frequency.dtype)


def _each_wave(frequency: Tensor, angle: Tensor, strength: Tensor, size: Sequence[int]) -> Tensor:
    """sin(2π·f·(u·cos θ + v·sin θ) − π/4) on the canvas, with a norm of 32, resized to `size`."""
    axis = torch.linspace(-512, 512, CANVAS, dtype=torch.float64, device=frequency.device)
    turn, angle = 2 * math.pi * frequency.double()[..., None], angle.double()[..., None]
    # The wave is the imaginary part of an outer product, and resizing treats the axes apart.
    rows = _resize(torch.exp(1j * (turn * angle.cos() * axis - math.pi / 4)), size[0])
    columns = _resize(torch.exp(1j * (turn * angle.sin() * axis)), size[1])
    amplitude = strength.double() * 32 / (CANVAS / math.sqrt(2))
    return amplitude[..., None, None] * (rows[..., :, None] * columns[..., None, :]).imag


def _resize(line: Tensor, pixels: int) -> Tensor:
    """Linear interpolation between half-pixel centres."""
    centres = torch.arange(pixels, dtype=torch.float64, device=line.device) + 0.5
    position = (centres * CANVAS / pixels - 0.5).clamp(0, CANVAS - 1)
    weight = position.frac()
    return line[..., position.long()] * (1 - weight) + line[..., position.ceil().long()] * weight


def mask(center: Tensor, depth: Tensor, size: Sequence[int]) -> Tensor:
    """1 − depth + depth·bell, as [N, 1, H, W], with the bell min-max scaled over the image."""
    y, x = (torch.arange(n, dtype=torch.float64, device=center.device) / n for n in size)
    center_y, center_x = (_per_image(part) for part in center.double().unbind(dim=1))
    exponent = -((y[:, None] - center_y) ** 2 + (x - center_x) ** 2) / (2 * (1 / 6) ** 2)
    bell = (exponent - exponent.amax(dim=(-2, -1), keepdim=True)).exp()
    span = 1 - bell.amin(dim=(-2, -1), keepdim=True)
    shortfall = torch.where(span < 1e-6, 0, (1 - bell) / span.clamp(min=1e-6))
    return 1 - _per_image(depth.double()) * shortfall


def atmospheric_blend(
    images: Tensor, transmission: Tensor | float, airlight: Tensor | float
) -> Tensor:
    """J·t + A·(1 − t), with the airlight on the 0..1 scale."""
    t = torch.as_tensor(transmission, dtype=torch.float64, device=images.device)
    light = torch.as_tensor(airlight, dtype=torch.float64, device=images.device)
    levels = images.double() * t + light * full_scale(images.dtype) * (1 - t)
    return _like(levels, images, images.dtype)


def _per_image(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def _like(levels: Tensor, images: Tensor, dtype: torch.dtype) -> Tensor:
    """`levels` in this dtype and in the images' memory layout."""
    if not dtype.is_floating_point:
        levels = levels.round().clamp(0, full_scale(dtype))
    return torch.empty_like(images, dtype=dtype).copy_(levels)
