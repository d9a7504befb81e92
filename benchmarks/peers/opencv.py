"""The operators in OpenCV: a plane at a time, in strips that stay in the cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from benchmarks.images import full_scale
from benchmarks.machine import cv2
from benchmarks.peers.draws import Tables
from benchmarks.peers.fused import Levels, Noise

DTYPES = ("uint8", "uint16", "float32", "float64")
_STRIP_PIXELS = 1 << 19  # in strips of 2¹⁷ pixels or fewer, filter2D runs at half the speed


def _planes(image: Tensor) -> Sequence[np.ndarray]:
    if image.stride(-1) == 1:
        return list(image.numpy())
    return cv2.split(image.permute(1, 2, 0).numpy())


@contextmanager
def _planes_to_fill(image: Tensor) -> Iterator[Sequence[np.ndarray]]:
    channels_first = image.stride(-1) == 1
    planes = _planes(image if channels_first else image.new_empty(image.shape))
    yield planes
    if not channels_first:
        cv2.merge(planes, image.permute(1, 2, 0).numpy())


def _strips(height: int, width: int) -> list[slice]:
    step = max(1, _STRIP_PIXELS // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def _correlate(plane: np.ndarray, kernel: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """filter2D is much faster from float to float than from an integer."""
    source = plane.astype(kernel.dtype, copy=False)
    return cv2.filter2D(source, -1, kernel, dst=out, borderType=cv2.BORDER_CONSTANT)


def _magnitude(out: np.ndarray, plane: np.ndarray, kernel: np.ndarray) -> tuple[float, float]:
    """Fills `out` with |g|, and returns its extremes."""
    radius, extremes = len(kernel) // 2, []
    for strip in _strips(*plane.shape):
        top = max(strip.start - radius, 0)
        filtered = _correlate(plane[top : strip.stop + radius], kernel)
        np.abs(filtered[strip.start - top : strip.stop - top], out=out[strip])
        extremes += cv2.minMaxLoc(out[strip])[:2]
    return min(extremes), max(extremes)


def _weighted_sum(
    out: np.ndarray, first: np.ndarray, gain: float, second: np.ndarray, offset: float
) -> None:
    """Scales, adds, rounds and saturates in one pass."""
    depths = {"B": cv2.CV_8U, "H": cv2.CV_16U, "f": cv2.CV_32F, "d": cv2.CV_64F}
    cv2.addWeighted(first, gain, second, 1, offset, dst=out, dtype=depths[out.dtype.char])


def _normal(noise: Callable[..., Tensor], like: np.ndarray) -> np.ndarray:
    """OpenCV's generator is faster than torch's and NumPy's."""
    if noise is torch.randn:
        return cv2.randn(np.empty_like(like), 0, 1)
    return noise(like.shape).numpy()


def augment(out: Tensor, images: Tensor, tables: Tables, levels: Levels, noise: Noise) -> None:
    magnitude = np.empty(images.shape[-2:], np.float32)
    scales, shifts = (each.flatten().tolist() for each in levels)
    for target, image, kernel, rows, columns, airlight in zip(out, images, *tables, strict=True):
        kernel = kernel / full_scale(images.dtype)
        with _planes_to_fill(target) as results:
            for channel, plane in enumerate(_planes(image)):
                least, most = _magnitude(magnitude, plane, kernel)
                scale, shift = scales[channel], shifts[channel]
                gain, low = scale / (most - least + 1e-5), float(airlight) * scale + shift
                scaled = np.ascontiguousarray(rows[channel] * scale)
                for strip in _strips(*plane.shape):
                    waves = cv2.gemm(scaled[strip], columns[channel], 1, None, 0)
                    if noise is not None:
                        waves *= _normal(noise, waves)
                    result = results[channel][strip]
                    _weighted_sum(result, magnitude[strip], gain, waves, low - least * gain)
                    if out.is_floating_point():
                        result.clip(low, scale + shift, out=result)
                    elif round(low):
                        cv2.max(result, round(low), dst=result)


def waves(tables: Tables, noise: Noise) -> Tensor:
    out = torch.empty(*tables.rows.shape[:-1], tables.columns.shape[-1])
    for index in np.ndindex(*out.shape[:2]):
        plane, rows = out[index].numpy(), np.ascontiguousarray(tables.rows[index])
        cv2.gemm(rows, tables.columns[index], 1, None, 0, dst=plane)
        if noise is not None:
            plane *= _normal(noise, plane)
    return out


def correlate(out: Tensor, images: Tensor, kernels: Tensor) -> Tensor:
    """filter2D takes interleaved channels as they are, and turns to a DFT by itself."""
    for target, image, kernel in zip(out, images, kernels.numpy(), strict=True):
        for result, source in zip(_arrays(target), _arrays(image), strict=True):
            _correlate(source, kernel, result)
    return out


def blend(images: Tensor, transmission: Tensor, airlight: Tensor) -> Tensor:
    """Takes a number for each operand and image, or a transmission map and a colour."""
    out = torch.empty_like(images)
    lights = airlight.flatten(1).numpy() * full_scale(images.dtype)
    for target, image, clear, light in zip(out, images, transmission[:, 0], lights, strict=True):
        if clear.numel() == 1:
            gain, offset = float(clear), float(light[0]) * (1 - float(clear))
            for result, source in zip(_arrays(target), _arrays(image), strict=True):
                if images.dtype == torch.uint8:
                    cv2.convertScaleAbs(source, result, gain, offset)
                else:
                    cv2.addWeighted(source, gain, source, 0, offset, dst=result)
            continue
        with _planes_to_fill(target) as results:
            planes = _planes(image)
            for strip in _strips(*clear.shape):
                weight = clear.numpy()[strip]
                for result, plane, level in zip(results, planes, light, strict=True):
                    work = plane[strip].astype(weight.dtype)
                    work -= level
                    work *= weight
                    _weighted_sum(result[strip], work, 0, work, float(level))
    return out


def _arrays(image: Tensor) -> Sequence[np.ndarray]:
    """The planes of a channels-first image, or all of an interleaved one."""
    return _planes(image) if image.stride(-1) == 1 else [image.permute(1, 2, 0).numpy()]
