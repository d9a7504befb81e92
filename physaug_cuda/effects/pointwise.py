"""The base of every effect after PhysAug, whose settings are also its schema."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from physaug_cuda.distributions import Distribution, as_coin, as_distribution, is_sequence
from physaug_cuda.effects.schema import Field, Schema, Values


def drawn(
    setting: Any,
    shape: tuple[int | str, ...] = (),
    *,
    within: tuple[float, float] = (-math.inf, math.inf),
    shared: bool = False,
    given: float | None = None,
) -> Any:
    """Declares a setting with this default, and the field of the same name that is drawn from it.

    Args:
        shape: The field's, for one image. "C" stands for the channels.
        within: The bounds of the setting.
        shared: Whether one distribution gives all entries one value, or each its own.
        given: The field's default in `Params`. Without one, it must be given.
    """
    field = Field("", shape, given, shared=shared, within=within)
    return dataclasses.field(default=setting, metadata={"field": field})


@dataclass(frozen=True, kw_only=True)
class Pointwise:
    """The settings of an effect that changes each value by where it lies."""

    p: float = 1.0  # the probability that an augmented image gets this effect

    def __post_init__(self) -> None:
        self.distributions()

    @staticmethod
    def formula(colours: Tensor, values: Values, seeds: Tensor, frames: int) -> Tensor:
        """The effect in plain torch, on 0..1 colours. The caller clips the result."""
        raise NotImplementedError

    @classmethod
    def schema(cls, name: str) -> Schema:
        fields = (x.metadata["field"]._replace(name=x.name) for x in _settings(cls))
        return Schema.of(name, fields, cls.formula)

    def distributions(self) -> dict[str, list[Distribution]]:
        """For each field one distribution, or one for each place along its first axis."""
        owner = type(self).__name__
        found: dict[str, list[Distribution]] = {"applied": [as_coin(f"{owner}'s p", self.p)]}
        for setting in _settings(type(self)):
            name, given = f"{owner}'s {setting.name}", getattr(self, setting.name)
            shape, within = setting.metadata["field"].shape, setting.metadata["field"].within
            parts = given if shape and is_sequence(given) else [given]
            if len(parts) > 1 and shape[0] not in ("C", len(parts)):
                raise ValueError(f"{name} takes one value or {shape[0]}, got {len(parts)}")
            found[setting.name] = [as_distribution(name, part, within) for part in parts]
        return found


def _settings(effect: type[Pointwise]) -> list[dataclasses.Field[Any]]:
    return [setting for setting in dataclasses.fields(effect) if setting.metadata]
