"""What each image's parameters are drawn from: the presets and their settings."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any

from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda.distributions import (
    Airlight,
    Distribution,
    DistributionLike,
    Exponential,
    Grid,
    LogUniform,
    Uniform,
    as_distribution,
)

_OPAQUE = 1000.0  # an optical depth that leaves the light as it is
_ALLOWED = {"mix": (0, 1), "depth": (0, 1), "sigma": (0, math.inf), "optical_depth": (0, math.inf)}


@dataclass(frozen=True)
class Settings:
    """The defaults are the "official" preset. docs/api.md describes each setting."""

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
        self._distributions()

    @staticmethod
    def of(preset: str, overrides: Mapping[str, Any], others: Sequence[str] = ()) -> Settings:
        """`others` are the caller's own arguments, which a misspelt name may have meant."""
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(f"preset must be {' or '.join(map(repr, PRESETS))}, got {preset!r}")
        for name in overrides.keys() - NAMES:
            close = difflib.get_close_matches(name, [*NAMES, *others], n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(NAMES)}."
            raise TypeError(f"PhysAug has no setting {name!r}. {hint}")
        return replace(PRESETS[preset], **overrides)

    def with_ablations_applied(self) -> Settings:
        """The same draws, with the two switches expressed through the other settings."""
        settings = replace(self, illumination=True, occlusion=True)
        if not self.illumination:
            settings = replace(settings, kernel_size=1, identity=1.0, sigma=0.0, stretch=False)
        if not self.occlusion:
            settings = replace(settings, strength=0.0, noise=False)
        return settings

    def recipe(self, probability: float) -> list[float]:
        """The numbers of `Recipe` in csrc/math/draw.h."""
        numbers = [float(probability), float(self.stretch), float(self.noise)]
        for distribution in self._distributions():
            numbers += distribution.encode()
        return numbers

    def _distributions(self) -> list[Distribution]:
        air = self.airlight
        air = air if isinstance(air, Airlight) else Airlight(air, _OPAQUE)
        center = self.center
        center = (center, center) if isinstance(center, Distribution | Real) else center
        if not isinstance(center, tuple | list) or len(center) != 2:
            raise TypeError(f"center must be a (y, x) pair or a distribution, got {center!r}")
        spreads = [
            ("gain", self.gain),
            ("mix", self.mix),
            ("airlight", air.light),
            ("optical_depth", air.optical_depth),
            ("depth", self.depth),
            ("center", center[0]),
            ("center", center[1]),
            ("frequency", self.frequency),
            ("angle", self.angle),
            ("strength", self.strength),
            ("identity", self.identity),
            ("sigma", self.sigma),
        ]
        return [_within_bounds(name, spread) for name, spread in spreads]


NAMES = tuple(field.name for field in fields(Settings))


def _within_bounds(name: str, spread: object) -> Distribution:
    distribution = as_distribution(name, spread)
    lowest, highest = _ALLOWED.get(name, (-math.inf, math.inf))
    low, high = distribution.bounds
    if low < lowest or high > highest:
        raise ValueError(f"{name} must stay within {lowest}..{highest}, got {spread!r}")
    return distribution


PRESETS: Mapping[str, Settings] = MappingProxyType(
    {
        "official": Settings(),
        "paper": Settings(
            identity=0.0,
            sigma=2.0,
            frequency=(-0.5, 0.5),
            angle=(-512.0, 512.0),
            strength=1 / 32,
            depth=0.0,
            noise=True,
            airlight=Airlight(0.1),
        ),
    }
)
