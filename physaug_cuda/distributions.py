"""The distributions that a setting can follow. csrc/math/draw.h samples them."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass
from numbers import Integral, Real
from typing import ClassVar

_FLOAT32_MAX = 3.4e38


@dataclass(frozen=True)
class Distribution:
    _KIND: ClassVar[int]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real) or not abs(float(value)) < _FLOAT32_MAX:
                raise ValueError(f"{self} must be made of finite numbers")
            # Plain numbers, so that a NumPy scalar reaches neither the operators nor a pickle.
            plain = int(value) if isinstance(value, Integral) else float(value)
            object.__setattr__(self, name, plain)
        if problem := self._problem():
            raise ValueError(f"{self} needs {problem}")

    def _problem(self) -> str | None:
        raise NotImplementedError

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest value that can be drawn."""
        ends = astuple(self)[:2]
        return min(ends), max(ends)

    def encode(self) -> tuple[float, ...]:
        return tuple(map(float, (self._KIND, *astuple(self), 0, 0)[:4]))


@dataclass(frozen=True)
class Uniform(Distribution):
    """Any value from `low` to `high`. A setting's `(low, high)` is short for this."""

    _KIND = 0
    low: float
    high: float

    def _problem(self) -> str | None:
        return None if self.low <= self.high else "low <= high"


@dataclass(frozen=True)
class Grid(Distribution):
    """One of `count` evenly spaced values from `first` to `last`, both included."""

    _KIND = 1
    first: float
    last: float
    count: int

    def _problem(self) -> str | None:
        return None if isinstance(self.count, int) and self.count >= 2 else "a whole count >= 2"


@dataclass(frozen=True)
class LogUniform(Distribution):
    """A value from `low` to `high` whose logarithm is uniform."""

    _KIND = 2
    low: float
    high: float

    def _problem(self) -> str | None:
        return None if 0 < self.low <= self.high else "0 < low <= high"


@dataclass(frozen=True)
class Exponential(Distribution):
    """The exponential distribution with this mean."""

    _KIND = 3
    mean: float

    def _problem(self) -> str | None:
        return None if self.mean >= 0 else "mean >= 0"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, math.inf


DistributionLike = float | tuple[float, float] | Distribution


@dataclass(frozen=True)
class Airlight:
    """`light · (1 − exp(−optical_depth))`, with the two drawn independently."""

    light: DistributionLike
    optical_depth: DistributionLike = (0.0, 10.0)


def as_distribution(name: str, given: object) -> Distribution:
    """Reads a number as a constant and a pair as a uniform range."""
    if isinstance(given, Distribution):
        return given
    ends = (given, given) if isinstance(given, Real) else given
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(
            f"{name} must be a number, a (low, high) pair, or a Uniform, Grid, LogUniform or "
            f"Exponential, got {given!r}"
        )
    try:
        return Uniform(*ends)
    except ValueError as error:
        raise ValueError(f"{name}={given!r}: {error}") from None
