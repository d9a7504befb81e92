"""Importing this makes the config entry `PhysAug_L` of the paper's authors run on our kernels."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmcv.transforms.utils import cache_randomness
from mmengine.registry import TRANSFORMS

from physaug_cuda import BatchPhysAug, Grid
from physaug_cuda.integrations._guest import GuestSampler

_CANVAS = 1024  # the units across an image, by which the library counts frequencies

# mmdet does not clip its float images: PhotoMetricDistortion reaches 430. So they are shrunk far
# into the range that the operator accepts, and the filter, their only reader, grows to match.
_SHRINK = 2**16

_TO_FLOAT_LEVELS = BatchPhysAug(mean=0, std=1 / 255, channels_last=True)  # applies given draws


class PhysAug_L(BaseTransform):
    """Replaces `results["img"]`, an image on the 0..255 scale, with a float32 one in 0..255.

    Args:
        kernel_size: The filter's side, odd.
        sigma, sigma_min: The range of the standard deviation of the filter's taps.
        groups: The frequencies to choose from, in cycles across the image.
        phases, granularity: The waves' directions are `granularity` evenly spaced angles from
            `phases[0]` to `phases[1]`, in units of −π.
        decay: How far the mask dims the waves away from its centre, 0..1.
        alpha: Whether the last of two or four channels is alpha, which passes unchanged.
    """

    def __init__(
        self,
        kernel_size: int,
        sigma: float,
        groups: Sequence[float],
        phases: Sequence[float],
        sigma_min: float = 0.0,
        granularity: int = 64,
        decay: float = 0.0,
        alpha: bool = True,
    ) -> None:
        self._arguments = (kernel_size, sigma, groups, phases, sigma_min, granularity, decay)
        frequencies = np.asarray(groups, np.float32) / _CANVAS
        if frequencies.ndim != 1 or not frequencies.size or not np.isfinite(frequencies).all():
            raise ValueError(f"groups must be a range or a list of numbers, got {groups!r}")
        if np.shape(phases) != (2,):
            raise ValueError(f"phases must be a (first, last) pair, got {phases!r}")
        if not isinstance(granularity, Integral) or int(granularity) < 1:
            raise ValueError(f"granularity must be a positive integer, got {granularity!r}")
        if not 0 <= sigma_min <= sigma:
            raise ValueError(f"need 0 <= sigma_min <= sigma, got {sigma_min} and {sigma}")
        if not 0 <= decay <= 1:
            raise ValueError(f"decay must be from 0 to 1, got {decay}")
        self._frequencies: np.ndarray = frequencies
        settings = {
            "kernel_size": kernel_size,
            "sigma": (sigma_min, sigma),
            "frequency": _grid(0, frequencies.size - 1, frequencies.size),  # a place in `groups`
            "angle": _grid(-math.pi * phases[0], -math.pi * phases[1], granularity),
            "depth": decay,
        }
        self._sampler: GuestSampler = GuestSampler("official", settings, alpha)

    @cache_randomness  # lets TransformBroadcaster give the frames of a clip one draw
    def _seed(self) -> int:
        return self._sampler.salted(int(torch.randint(1 << 62, (), device="cpu")))

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image = results["img"]
        if not isinstance(image, np.ndarray):
            raise TypeError(f"PhysAug_L needs a NumPy image, got {type(image).__name__}")
        shrunk = image.dtype != np.uint8
        source = np.multiply(image, 1 / _SHRINK, dtype=np.float32) if shrunk else image

        channels = image.shape[2] if image.ndim == 3 else 1
        params = self._sampler.sample(self._seed(), channels)
        places = params.frequency.numpy()
        places[:] = self._frequencies[places.astype(np.intp)]
        if shrunk:
            params.kernel *= _SHRINK / 255

        try:
            out = _TO_FLOAT_LEVELS([source], params).numpy().transpose(0, 2, 3, 1)
        except ValueError:
            if not (np.abs(image) < _SHRINK / 4).all():  # the operator would ask for 0..1
                raise ValueError(
                    "PhysAug_L needs an image on the 0..255 scale, but its values span "
                    f"{image.min()} to {image.max()}"
                ) from None
            raise
        out = out.reshape(image.shape)
        if shrunk and params.channels < channels:
            out[..., -1] = image[..., -1]
        results["img"] = out
        return results

    def __repr__(self) -> str:
        arguments = self._arguments if self._sampler.given["alpha"] else (*self._arguments, False)
        return f"{__name__}.{type(self).__name__}{arguments}"


def _grid(first: float, last: float, count: int) -> Grid | float:
    return Grid(first, last, count) if count > 1 else first


TRANSFORMS.register_module(module=PhysAug_L, force=True)

if importlib.util.find_spec("mmdet"):
    # mmdet looks in its own registry first, where the authors' fork puts its class of this name.
    # That must happen before ours replaces it, since it would fail on finding the name taken.
    from mmdet.registry import TRANSFORMS as MMDET_TRANSFORMS

    MMDET_TRANSFORMS.import_from_location()
    MMDET_TRANSFORMS.register_module(module=PhysAug_L, force=True)
