"""The filter in torch. Images are [N, C, H, W] and kernels [N, n, n], in the type to compute in."""

from __future__ import annotations

import itertools

import torch
from torch import Tensor
from torch.nn import functional


def padded(images: Tensor, size: int, dtype: torch.dtype | None = None) -> Tensor:
    """Channels-first, with a border of zeros for a kernel of this size, in one pass."""
    radius, (height, width) = size // 2, images.shape[-2:]
    out = images.new_empty((*images.shape[:2], height + size - 1, width + size - 1), dtype=dtype)
    for border in (slice(0, radius), slice(-radius, None)):
        out[..., border, :].zero_()
        out[..., border].zero_()
    out[..., radius:-radius, radius:-radius] = images
    return out


def _taps(source: Tensor, kernel: Tensor, step: int = 1) -> list[tuple[Tensor, Tensor]]:
    size = kernel.shape[-1]
    height, width = source.shape[-2] - size + 1, source.shape[-1] - (size - 1) * step
    return [
        (
            source[..., y : y + height, x * step : x * step + width],
            kernel[:, y, x, None, None, None],
        )
        for y in range(size)
        for x in range(size)
    ]


def slices(source: Tensor, kernel: Tensor, step: int = 1) -> Tensor:
    """A sum of shifted slices of a padded image, which torch.compile turns into one loop."""
    first, *rest = (shifted.to(kernel.dtype) * tap for shifted, tap in _taps(source, kernel, step))
    return sum(rest, first)


def slices_in_place(images: Tensor, kernel: Tensor) -> Tensor:
    (first, weight), *rest = _taps(padded(images, kernel.shape[-1], kernel.dtype), kernel)
    total = first * weight
    for shifted, weight in rest:
        total.addcmul_(shifted, weight)
    return total


def conv2d(images: Tensor, kernel: Tensor) -> Tensor:
    count, channels, height, width = images.shape
    weights = kernel.repeat_interleave(channels, dim=0)[:, None]
    planes = images.to(kernel.dtype).reshape(1, -1, height, width)
    out = functional.conv2d(planes, weights, padding=kernel.shape[-1] // 2, groups=len(weights))
    return out.reshape(count, channels, height, width)


def fft(out: Tensor, images: Tensor, kernel: Tensor, by_plane: bool) -> Tensor:
    """One radius of padding is enough, because what wraps around is cut off."""
    radius, (height, width) = kernel.shape[-1] // 2, images.shape[-2:]
    size = _fast_length(height + radius), _fast_length(width + radius)
    spectra = torch.fft.fft(torch.fft.rfft(kernel.flip(-2, -1), size[1]), size[0], dim=-2)
    spectra = spectra.contiguous()[:, None].expand(-1, images.shape[1], -1, -1)
    planes = itertools.product(*map(range, images.shape[:2]))
    for part in planes if by_plane else [(...,)]:
        source = kernel.new_zeros((*images[part].shape[:-2], *size))
        source[..., :height, :width] = images[part]
        full = torch.fft.irfft2(torch.fft.rfft2(source).mul_(spectra[part]), size)
        out[part] = full[..., radius : radius + height, radius : radius + width]
    return out


def fft_like(images: Tensor, kernel: Tensor) -> Tensor:
    return fft(kernel.new_empty(images.shape), images, kernel, by_plane=not images.is_cuda)


def _fast_length(least: int) -> int:
    """The first even length with no prime factor above 7."""
    return next(n for n in itertools.count(least + least % 2, 2) if pow(2 * 3 * 5 * 7, 32, n) == 0)
