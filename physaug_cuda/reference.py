"""The maths in plain, differentiable torch: what every kernel is tested against.

These functions take [..., C, H, W] tensors, compute in float64 and round once, at the end.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from physaug_cuda._backend.dtypes import filtered_dtype, full_scale
from physaug_cuda._inputs.tensors import as_batch, shaped_like
from physaug_cuda._math.filter import correlate, per_image
from physaug_cuda._math.noise import pixel_noise
from physaug_cuda._math.waves import each_wave, mask
from physaug_cuda.effects import POINTWISE, SCHEMAS
from physaug_cuda.params import Params


def physaug(images: Tensor, params: Params) -> Tensor:
    """Each effect that `params` have, in order, on the images that it is applied to.

    With fewer draws than images, each serves a clip. A channel that they leave out is alpha.
    """
    batch, sections, channels = as_batch(images), params.by_effect(), params.channels
    frames = max(batch.shape[0] // max(params.seed.shape[0], 1), 1)

    def for_each_frame(field: Tensor) -> Tensor:
        dtype = torch.float64 if field.is_floating_point() else field.dtype
        return field.to(images.device, dtype).repeat_interleave(frames, dim=0)

    scaled = batch.double() / full_scale(images.dtype)
    colours, alpha = scaled[:, :channels], scaled[:, channels:]
    for schema in SCHEMAS:
        if schema.name in sections:
            values = {name: for_each_frame(x) for name, x in sections[schema.name].items()}
            # Only PhysAug sees what a float image has outside 0..1.
            source = colours.clamp(0, 1) if schema.name in POINTWISE else colours
            changed = schema.formula(source, values, for_each_frame(params.seed), frames)
            colours = torch.where(per_image(values["applied"]), changed.clamp(0, 1), colours)
    levels = torch.cat([colours, alpha], dim=1) * full_scale(images.dtype)
    return shaped_like(_like(levels, batch, images.dtype), images)


def random_filter(images: Tensor, kernel: Tensor) -> Tensor:
    """Each image, on the 0..1 scale and padded with zeros, cross-correlated with its kernel."""
    batch = as_batch(images)
    total = correlate(batch.double() / full_scale(images.dtype), kernel)
    return shaped_like(_like(total, batch, filtered_dtype(images.dtype)), images)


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
    waves = each_wave(frequency, angle, strength, size)
    if seed is not None:
        waves = waves * pixel_noise(seed, waves.shape[1:])
    total = waves.sum(dim=1)
    if center is not None and depth is not None:
        total = total * mask(center, depth, size)
    return total.to(frequency.dtype)


def atmospheric_blend(
    images: Tensor, transmission: Tensor | float, airlight: Tensor | float
) -> Tensor:
    """J·t + A·(1 − t), with the airlight on the 0..1 scale."""
    t = torch.as_tensor(transmission, dtype=torch.float64, device=images.device)
    light = torch.as_tensor(airlight, dtype=torch.float64, device=images.device)
    levels = images.double() * t + light * full_scale(images.dtype) * (1 - t)
    return _like(levels, images, images.dtype)


def _like(levels: Tensor, images: Tensor, dtype: torch.dtype) -> Tensor:
    """`levels` in this dtype and in the images' memory layout."""
    if not dtype.is_floating_point:
        levels = levels.round().clamp(0, full_scale(dtype))
    return torch.empty_like(images, dtype=dtype).copy_(levels)
