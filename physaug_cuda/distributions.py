"""The distributions that a setting can follow. csrc/math/distribution.h draws from them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from numbers import Integral, Real
from typing import ClassVar

_FLOAT32_MAX = 3.4e38


@dataclass(frozen=True)
class Distribution:
    _KIND: ClassVar[str]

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

    def encode(self) -> tuple[str, float, float, float]:
        first, second, third, *_ = map(float, (*astuple(self), 0, 0))
        return self._KIND, first, second, third


@dataclass(frozen=True)
class Uniform(Distribution):
    """Any value from `low` to `high`. A setting's `(low, high)` is short for this."""

    _KIND = "uniform"
    low: float
    high: float

    def _problem(self) -> str | None:
        return None if self.low <= self.high else "low <= high"


@dataclass(frozen=True)
class Grid(Distribution):
    """One of `count` evenly spaced values from `first` to `last`, both included."""

    _KIND = "grid"
    first: float
    last: float
    count: int

    def _problem(self) -> str | None:
        return None if isinstance(self.count, int) and self.count >= 2 else "a whole count >= 2"


@dataclass(frozen=True)
class LogUniform(Distribution):
    """A value from `low` to `high` whose logarithm is uniform."""

    _KIND = "log_uniform"
    low: float
    high: float

    def _problem(self) -> str | None:
        return None if 0 < self.low <= self.high else "0 < low <= high"


@dataclass(frozen=True)
class Exponential(Distribution):
    """The exponential distribution with this mean."""

    _KIND = "exponential"
    mean: float

    def _problem(self) -> str | None:
        return None if self.mean >= 0 else "mean >= 0"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, math.inf


@dataclass(frozen=True)
class _Coin(Distribution):
    """1 with this probability, and else 0."""

    _KIND = "coin"
    probability: float

    def _problem(self) -> str | None:
        return None


DistributionLike = float | tuple[float, float] | Distribution
Distributions = DistributionLike | Sequence[DistributionLike]  # one for all channels, or for each


@dataclass(frozen=True)
class Airlight:
    """`light · (1 − exp(−optical_depth))`, with the two drawn independently."""

    light: DistributionLike
    optical_depth: DistributionLike = (0.0, 10.0)


def as_probability(name: str, given: object) -> float:
    if not isinstance(given, Real) or given < 0 or not given <= 1:
        raise ValueError(f"{name} must be a probability from 0 to 1, got {given!r}")
    return float(given)


def as_coin(name: str, probability: object) -> Distribution:
    return _Coin(as_probability(name, probability))


def is_sequence(given: object) -> bool:
    """Whether it lists distributions. A pair of numbers is a range, and so only one."""
    if not isinstance(given, tuple | list) or not given:
        return False
    return len(given) != 2 or not all(isinstance(end, Real) for end in given)


def as_distribution(
    name: str, given: object, within: tuple[float, float] = (-math.inf, math.inf)
) -> Distribution:
    """Reads a number as a constant and a pair as a uniform range."""
    distribution = _read(name, given)
    low, high = distribution.bounds
    if low < within[0] or high > within[1]:
        raise ValueError(f"{name} must stay within {within[0]}..{within[1]}, got {given!r}")
    return distribution


def _read(name: str, given: object) -> Distribution:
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
