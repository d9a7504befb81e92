"""Water from its optics: light is absorbed on its way to the camera, and a veil is scattered in."""

import copy
import math
import random
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from physaug_cuda import Params, atmospheric_blend, physaug

_SLOPE = (1.4, 1.2, 1.0, 0.8, 0.6)  # the medium's top knots are farther, as over a sea floor
_RELIEF = 0.5  # each knot is nearer or farther by up to this share of the water's distance
_LEAST_SHARE = (0.5, 0.7, 0.5)  # of the strongest channel's mean, for each channel's own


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
        draw = random.Random(seed).uniform
        knots = [[slope + draw(-_RELIEF, _RELIEF) for _ in _SLOPE] for slope in _SLOPE]
        shares = np.array([knots], np.float32)
        params = copy.copy(_evenly_far(WATERS[water_type]))
        params.medium = {**params.medium, "distance": torch.from_numpy(shares)}
        return physaug(_without_cast(image), params)


@cache  # right after a decode, building them takes a fifth of a small image's time
def _evenly_far(water: Water) -> Params:
    """With the water's own distance as the unit."""
    attenuation = [beta * water.distance for beta in water.attenuation]
    return Params(medium={"attenuation": [attenuation], "airlight": [water.veil]})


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
