"""The scattering medium, fog or water: J·t + A·(1 − t), with t = exp(−β·d) for each channel."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from physaug_cuda.distributions import DistributionLike, Distributions
from physaug_cuda.effects.pointwise import Pointwise, drawn
from physaug_cuda.effects.schema import Values

_KNOTS = 5
_NOT_NEGATIVE = (0, math.inf)


@dataclass(frozen=True, kw_only=True)
class Medium(Pointwise):
    """The defaults are fog on a road.

    Args:
        attenuation: β, for each unit of distance.
        airlight: A, the colour of what is infinitely far, in 0..1.
        tint: Multiplies the airlight, with a draw for each channel.
        distance: The scene's at each of 5×5 knots, or five of them for the rows from the top.
        horizon: Its row, as a fraction of the height.
        perspective: k. Below the horizon the distance is divided by 1 + k·(row − horizon).
    """

    attenuation: Distributions = drawn((0.3, 2.0), ("C",), within=_NOT_NEGATIVE, shared=True)
    airlight: Distributions = drawn((0.45, 0.95), ("C",), within=(0, 1), shared=True)
    tint: Distributions = drawn((0.97, 1.03), ("C",), within=_NOT_NEGATIVE, given=1)
    distance: Distributions = drawn((0.2, 1.8), (_KNOTS, _KNOTS), within=_NOT_NEGATIVE, given=1)
    horizon: DistributionLike = drawn((0.35, 0.55), given=0)
    perspective: DistributionLike = drawn((2.0, 8.0), within=_NOT_NEGATIVE, given=0)

    @staticmethod
    def formula(colours: Tensor, values: Values, seeds: Tensor, frames: int) -> Tensor:
        y, x = ((torch.arange(n).to(colours) + 0.5) / n for n in colours.shape[-2:])
        below = (y - values["horizon"][:, None]).clamp(min=0)
        nearness = 1 / (1 + values["perspective"][:, None] * below)
        optical_depth = torch.einsum(
            "nc,ny,nij->ncyij", values["attenuation"], nearness, values["distance"]
        )
        knots = torch.exp(-optical_depth.clamp(min=0))
        lines = torch.einsum("ncyij,yi->ncyj", knots, _bernstein(y))
        transmission = lines @ _bernstein(x).T
        airlight = (values["airlight"] * values["tint"]).clamp(0, 1)[..., None, None]
        return colours * transmission + airlight * (1 - transmission)


def _bernstein(position: Tensor) -> Tensor:
    """Each knot's weight in a Bézier curve, of which the image spans the middle."""
    at, degree = 0.2 + 0.6 * position, _KNOTS - 1
    weights = [math.comb(degree, k) * at**k * (1 - at) ** (degree - k) for k in range(_KNOTS)]
    return torch.stack(weights, dim=1)
