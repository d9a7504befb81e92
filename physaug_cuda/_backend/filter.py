"""Chooses among the three ways to filter a batch: direct, the tiled CUDA FFT, and torch.fft."""

from __future__ import annotations

import torch
from torch import Tensor

from physaug_cuda._backend import operators
from physaug_cuda._backend.dtypes import filtered_dtype, full_scale
from physaug_cuda._backend.threads import on_helper_thread
from physaug_cuda._backend.tracing import is_compiling


def filter_batch(images: Tensor, kernels: Tensor, method: str = "auto") -> Tensor:
    """g for [N, C, H, W] images and [N, n, n] kernels of their real dtype and device."""
    reach = max(images.shape[-2:])
    kernels = _cropped(kernels, reach, reach).contiguous()
    size, sizes = kernels.shape[-1], operators.kernel_sizes(images)
    fft = method == "fft" or (method == "auto" and size >= sizes.fft_from)
    tiled = size <= sizes.tiled_fft_up_to and images.dtype != torch.float64
    out = torch.empty_like(images, dtype=filtered_dtype(images.dtype))
    if fft and not tiled and images.shape[0] > 0:
        return on_helper_thread(lambda: _filter_with_torch_fft(out, images, kernels), images)
    return operators.call("random_filter", out, images, kernels, fft and tiled)


def _cropped(kernels: Tensor, height: int, width: int) -> Tensor:
    """Without the taps that could only ever meet padding."""
    rows, columns = kernels.shape[-2:]
    if rows // 2 < height and columns // 2 < width:  # keeps a compiled graph's sizes simple
        return kernels
    top, left = max(rows // 2 - height + 1, 0), max(columns // 2 - width + 1, 0)
    return kernels[:, top : rows - top, left : columns - left]


def _filter_with_torch_fft(out: Tensor, images: Tensor, kernels: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    kernels = _cropped(kernels, height, width).flip(-2, -1) / full_scale(images.dtype)
    top, left = kernels.shape[-2] // 2, kernels.shape[-1] // 2
    # One radius of zeros is enough: whatever wraps around lands in the part that is cut off.
    size = (_smooth_length(height + top), _smooth_length(width + left))

    def convolve(target: Tensor, source: Tensor, spectrum: Tensor) -> None:
        padded = source.new_zeros((*source.shape[:-2], *size), dtype=kernels.dtype)
        padded[..., :height, :width] = source
        result = torch.fft.irfft2(torch.fft.rfft2(padded).mul_(spectrum), size)
        target.copy_(result[..., top : top + height, left : left + width])

    def spectrum_of(taps: Tensor) -> Tensor:  # by axis, to skip the rows that are all zero
        return torch.fft.fft(torch.fft.rfft(taps, size[1]), size[0], dim=-2).contiguous()

    if images.is_cuda or is_compiling() or height * width < 1 << 16:
        convolve(out, images, spectrum_of(kernels)[:, None])
        return out
    for index in range(images.shape[0]):  # a plane at a time stays in the CPU's cache
        spectrum = spectrum_of(kernels[index])
        for channel in range(images.shape[1]):
            convolve(out[index, channel], images[index, channel], spectrum)
    return out


def _smooth_length(minimum: int) -> int:
    """The first even length with no prime factor above 7, which FFT libraries are fast on."""
    if is_compiling():  # a search would tie the graph to one size, and take minutes to trace
        return (minimum + 31) // 32 * 32
    length = minimum + minimum % 2
    while 210**25 % length:
        length += 2
    return length
