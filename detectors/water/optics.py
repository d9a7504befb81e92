"""Water from its optics: light is absorbed on its way to the camera, and a veil is scattered in."""

import math
import random
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from physaug_cuda import atmospheric_blend

_SLOPE = (1.4, 1.2, 1.0, 0.8, 0.6)  # the top rows are farther, as over a sea floor
_KNOTS = len(_SLOPE)  # of the depth field, along each axis
_RELIEF = 0.5  # each knot is nearer or farther by up to this share of the water's distance
_LEAST_SHARE = (0.5, 0.7, 0.5)  # of the strongest channel's mean, for each channel's own
_LEAST_STRIPS = 120  # the step between two is then under two 8-bit levels


class Water(NamedTuple):
    name: str
    attenuation: tuple[float, float, float]  # of red, green and blue, per metre
    veil: tuple[float, float, float]  # the colour of open water, 0..1
    distance: float  # to the scene, in metres: photographers move closer in murk


# Water itself absorbs red. As in Jerlov's series from ocean to coast, plankton and dissolved
# matter then take more and more of the blue, and the clearest colour moves to green and yellow.
WATERS = {
    1: Water("open ocean", (0.35, 0.10, 0.05), (0.02, 0.27, 0.72), 4.5),
    2: Water("lagoon", (0.38, 0.12, 0.13), (0.16, 0.78, 0.78), 3.5),
    3: Water("deep shelf", (0.40, 0.17, 0.16), (0.00, 0.11, 0.19), 4.5),
    4: Water("coastal", (0.45, 0.24, 0.36), (0.08, 0.48, 0.42), 2.8),
    5: Water("algal bloom", (0.55, 0.38, 0.85), (0.22, 0.52, 0.23), 1.7),
    6: Water("harbour", (0.70, 0.62, 1.25), (0.46, 0.52, 0.26), 1.2),
    7: Water("glacial silt", (0.90, 0.70, 0.88), (0.55, 0.71, 0.68), 1.1),
    # The one water that lets red through best, so that no mix of the others gives it.
    8: Water("peat river", (0.50, 0.85, 1.70), (0.42, 0.27, 0.09), 1.0),
}


class Optics:
    names = tuple(water.name for water in WATERS.values())
    recipe = ""

    def __call__(self, image: Tensor, water_type: int, seed: int) -> Tensor:
        water, count = WATERS[water_type], _strip_count(image.shape[1])
        # The field is too smooth to need a value for each row: the blend spreads one over a strip.
        strips = _without_cast(image).unflatten(1, (count, -1)).transpose(0, 1)
        transmission = _transmission(_knots(water, seed).to(image.device), strips)
        return atmospheric_blend(strips, transmission, water.veil).transpose(0, 1).flatten(1, 2)


def _without_cast(image: Tensor) -> Tensor:
    """Blends a channel that is nearly empty with the strongest one.

    A photo from a blue tank has no red or green for another water to let through. It would turn
    purple, and its objects would fade.
    """
    step = math.ceil(max(image.shape[1:]) / 32)
    sums = image[:, ::step, ::step].sum((1, 2)).tolist()
    top = max(sums)
    kept = [
        (1 - least) / (1 - total / top) if top > 0 and total < least * top else 1.0
        for total, least in zip(sums, _LEAST_SHARE, strict=True)
    ]
    if min(kept) == 1:
        return image
    light = image[sums.index(top)]
    return atmospheric_blend(
        image, kept, light if light.is_floating_point() else light.float().mul_(1 / 255)
    )


def _strip_count(height: int) -> int:
    return next(n for n in range(min(_LEAST_STRIPS, height), height + 1) if height % n == 0)


def _knots(water: Water, seed: int) -> Tensor:
    """[3, knots, knots]: exp(−βd) on a coarse grid of distances."""
    # Plain Python: right after a decode, each NumPy or torch call on so few numbers costs more.
    draw = random.Random(seed).uniform
    shares = [slope + draw(-_RELIEF, _RELIEF) for slope in _SLOPE for _ in range(_KNOTS)]
    values = [math.exp(-beta * water.distance * x) for beta in water.attenuation for x in shares]
    return torch.tensor(values, dtype=torch.float32).view(3, _KNOTS, _KNOTS)


def _transmission(knots: Tensor, strips: Tensor) -> Tensor:
    """[strips, 3, 1, W]: a Bézier surface over the knots, which takes no exp for each pixel."""
    count, _, _, width = strips.shape
    rows, lines = _basis(count, knots.device), knots @ _basis(width, knots.device).T
    if strips.stride(1) == 1:  # interleaved as the image is, so that the blend reads in order
        return (rows @ lines.permute(1, 2, 0).flatten(1)).view(count, 1, width, 3).movedim(3, 1)
    return (rows @ lines.transpose(0, 1).flatten(1)).view(count, 3, 1, width)


@lru_cache(maxsize=64)
def _basis(length: int, device: torch.device) -> Tensor:
    """[length, knots]: Bernstein's weights at the pixels' centres. Each row is a mean."""
    # Only the middle of the curve: at its ends it turns steeply towards the last knots.
    at, degree = 0.2 + 0.6 * (np.arange(length) + 0.5) / length, _KNOTS - 1
    weights = [math.comb(degree, k) * at**k * (1 - at) ** (degree - k) for k in range(_KNOTS)]
    return torch.from_numpy(np.stack(weights, axis=1)).to(device, torch.float32)
