"""What each image's parameters are drawn from: the presets and their settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from physaug_cuda._draws.recipe import Recipe
from physaug_cuda._inputs.names import require_known
from physaug_cuda.distributions import Airlight
from physaug_cuda.effects import POINTWISE, with_effect_fields
from physaug_cuda.effects.physaug import PhysAugSteps
from physaug_cuda.effects.pointwise import Pointwise


@dataclass(frozen=True)
@with_effect_fields
class Settings(PhysAugSteps):
    """Those of PhysAug's own steps, and for each other effect a field of its name.

    That is None if the effect is off, and else its settings. It can be given as True for their
    defaults, or as a dict of those that differ.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in POINTWISE:
            object.__setattr__(self, name, _effect(name, getattr(self, name)))

    if TYPE_CHECKING:

        def __getattr__(self, effect: str) -> Any: ...

    @staticmethod
    def of(preset: str, overrides: Mapping[str, Any], others: Sequence[str] = ()) -> Settings:
        """`others` are the caller's own arguments, which a misspelt name may have meant."""
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(f"preset must be {' or '.join(map(repr, PRESETS))}, got {preset!r}")
        require_known(overrides, NAMES, "PhysAug has no setting", others)
        base, changes = PRESETS[preset], dict(overrides)
        for name in changes.keys() & POINTWISE:
            changes[name] = _effect(name, changes[name], getattr(base, name))
        settings = replace(base, **changes)
        if settings.physaug is False:
            if not settings.other_effects():
                raise ValueError("physaug=False leaves nothing to apply. Switch on another effect.")
            for name in changes.keys() - {"physaug", *POINTWISE}:
                if changes[name] != getattr(base, name):
                    raise ValueError(f"{name} is PhysAug's own: it does nothing with physaug=False")
        return settings

    def other_effects(self) -> dict[str, Pointwise]:
        """Those that are on, besides PhysAug's own steps."""
        return {name: getattr(self, name) for name in POINTWISE if getattr(self, name)}

    def recipe(self) -> Recipe:
        effects = {name: effect.distributions() for name, effect in self.other_effects().items()}
        if effects and not self.physaug:
            return Recipe(effects, particles=0, kernel_size=1)
        steps = self.with_ablations_applied()
        effects["physaug"] = steps.distributions()
        return Recipe(effects, steps.particles, steps.kernel_size)


NAMES = tuple(field.name for field in fields(Settings))


def _effect(name: str, given: Any, base: Pointwise | None = None) -> Pointwise | None:
    """A dict changes the settings of `base`, which are by default the effect's own."""
    kind = POINTWISE[name]
    if given is None or given is False:
        return None
    if isinstance(given, kind):
        return given
    changes = {} if given is True else given
    if not isinstance(changes, Mapping):
        raise TypeError(
            f"{name} must be True, False, a dict of settings or a {kind.__name__}, got {given!r}"
        )
    require_known(changes, [field.name for field in fields(kind)], f"{name} has no setting")
    return replace(base or kind(), **changes)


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
