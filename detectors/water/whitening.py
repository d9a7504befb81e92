"""The whitening and colouring transform: gives features another image's mean and covariance.

Features are [C, H, W]. `ridge` is added to both variances, so that a direction in which the
content hardly varies is not magnified without bound.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Style(NamedTuple):
    mean: Tensor  # [C, 1]
    root: Tensor  # [C, C], the symmetric square root of the covariance


def measure(features: Tensor, ridge: float) -> Style:
    mean, centred = _centre(features)
    return Style(mean, _covariance_power(centred, ridge, 0.5))


def recolour(features: Tensor, style: Style, ridge: float) -> Tensor:
    _, centred = _centre(features)
    matrix = style.root.to(centred) @ _covariance_power(centred, ridge, -0.5)
    return torch.addmm(style.mean.to(centred), matrix, centred).view(features.shape)


def _centre(features: Tensor) -> tuple[Tensor, Tensor]:
    flat = features.flatten(1).contiguous()
    mean = flat.mean(1, keepdim=True)
    return mean, flat - mean


def _covariance_power(centred: Tensor, ridge: float, power: float) -> Tensor:
    covariance = (centred @ centred.T).double() / max(centred.shape[1] - 1, 1)
    values, vectors = torch.linalg.eigh(covariance)
    return (vectors * (values.clamp(min=0) + ridge) ** power @ vectors.T).to(centred)
