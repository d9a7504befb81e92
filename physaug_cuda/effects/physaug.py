"""PhysAug's own steps: uneven illumination, occluding particles and airlight."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TypeVar

import torch
from torch import Tensor

from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda._backend.tracing import is_compiling
from physaug_cuda._math.filter import correlate, per_image, stretch
from physaug_cuda._math.noise import pixel_noise
from physaug_cuda._math.waves import each_wave, mask
from physaug_cuda.distributions import (
    Airlight,
    Distribution,
    DistributionLike,
    Exponential,
    Grid,
    LogUniform,
    Uniform,
    as_coin,
    as_distribution,
)
from physaug_cuda.effects.schema import Field, Schema, Values, flag

_OPAQUE = 1000.0  # an optical depth that leaves the light as it is
_NOT_NEGATIVE = (0, math.inf)

_Steps = TypeVar("_Steps", bound="PhysAugSteps")


@dataclass(frozen=True)
class PhysAugSteps:
    """The defaults are the "official" preset. docs/api.md describes each setting.

    Unlike a pointwise effect's, the settings are not the fields one for one.
    """

    kernel_size: int = 3
    identity: DistributionLike = 1.0
    sigma: DistributionLike = (0.0, 4.0)
    stretch: bool = True
    particles: int = 1
    frequency: DistributionLike = Grid(1 / 1024, 1.0, 1024)
    angle: DistributionLike = Grid(0.0, -math.pi, 448)
    strength: DistributionLike = Exponential(0.2)
    depth: DistributionLike = 0.2
    center: tuple[DistributionLike, DistributionLike] | Distribution = Uniform(0.0, 1.0)
    noise: bool = False
    airlight: DistributionLike | Airlight = Airlight(LogUniform(1e-3 / 255, 1e-1 / 255))
    gain: DistributionLike = 1.0
    mix: DistributionLike = 1.0
    illumination: bool = True
    occlusion: bool = True
    physaug: float = True

    def __post_init__(self) -> None:
        for name in ("stretch", "noise", "illumination", "occlusion"):
            if getattr(self, name) not in (True, False):
                raise TypeError(f"{name} must be True or False, got {getattr(self, name)!r}")
        for name in ("kernel_size", "particles"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < 0:
                raise ValueError(f"{name} must be a whole number and not negative, got {value!r}")
            object.__setattr__(self, name, int(value))
        if self.kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, got {self.kernel_size}")
        check_draw_size(particles=self.particles, kernel_size=self.kernel_size)
        self.distributions()

    @staticmethod
    def schema() -> Schema:
        fields = [
            flag("stretch", True),
            flag("noise", False),
            Field("gain", default=1),
            Field("mix", default=1),
            Field("airlight"),
            Field("depth"),
            Field("center", (2,)),
            *(Field(name, ("P", "C")) for name in ("frequency", "angle", "strength")),
            Field("kernel", ("n", "n")),
        ]
        return Schema.of("physaug", fields, _formula)

    def with_ablations_applied(self: _Steps) -> _Steps:
        """The same draws, with the two switches expressed through the other settings."""
        steps = replace(self, illumination=True, occlusion=True)
        if not self.illumination:
            steps = replace(steps, kernel_size=1, identity=1.0, sigma=0.0, stretch=False)
        if not self.occlusion:
            steps = replace(steps, strength=0.0, noise=False)
        return steps

    def distributions(self) -> dict[str, list[Distribution]]:
        """For each field. csrc/effects/physaug.h combines the airlight's two, and the kernel's."""
        air = self.airlight
        air = air if isinstance(air, Airlight) else Airlight(air, _OPAQUE)
        center = self.center
        center = (center, center) if isinstance(center, Distribution | Real) else center
        if not isinstance(center, tuple | list) or len(center) != 2:
            raise TypeError(f"center must be a (y, x) pair or a distribution, got {center!r}")
        return {
            "applied": [as_coin("physaug", self.physaug)],
            "stretch": [as_coin("stretch", bool(self.stretch))],
            "noise": [as_coin("noise", bool(self.noise))],
            "gain": [as_distribution("gain", self.gain)],
            "mix": [as_distribution("mix", self.mix, (0, 1))],
            "airlight": [
                as_distribution("airlight", air.light),
                as_distribution("optical_depth", air.optical_depth, _NOT_NEGATIVE),
            ],
            "depth": [as_distribution("depth", self.depth, (0, 1))],
            "center": [as_distribution("center", axis) for axis in center],
            "frequency": [as_distribution("frequency", self.frequency)],
            "angle": [as_distribution("angle", self.angle)],
            "strength": [as_distribution("strength", self.strength)],
            "kernel": [
                as_distribution("identity", self.identity),
                as_distribution("sigma", self.sigma, _NOT_NEGATIVE),
            ],
        }


def _formula(colours: Tensor, values: Values, seeds: Tensor, frames: int) -> Tensor:
    filtered = correlate(colours, values["kernel"])
    illumination = torch.where(per_image(values["stretch"]), stretch(filtered, frames), filtered)

    size = colours.shape[-2:]
    waves = each_wave(values["frequency"], values["angle"], values["strength"], size)
    if is_compiling() or values["noise"].any():  # a graph cannot branch on values
        noise = pixel_noise(seeds, waves.shape[1:])
        waves = torch.where(per_image(values["noise"])[..., None], waves * noise, waves)
    occlusion = mask(values["center"], values["depth"], size) * waves.sum(dim=1)

    mix, gain = per_image(values["mix"]), per_image(values["gain"])
    scene = (mix * gain * (illumination + occlusion) + (1 - mix) * colours).clamp(0, 1)
    return scene + per_image(values["airlight"])
