"""Everything that was drawn for a batch: enough to make each augmented image again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from physaug_cuda._draws import records, storage
from physaug_cuda._draws.given import complete
from physaug_cuda._draws.records import Layout, Packed, Sections
from physaug_cuda._inputs.names import require_known
from physaug_cuda.effects import POINTWISE, with_effect_fields


@dataclass(init=False, eq=False)
@with_effect_fields
class Params:
    """The draws for N images of C channels.

    The fields below are those of PhysAug's own steps, with P particles, and are all None if those
    are off. Each other effect has a field of its name: None, or a dict of its own fields. One
    number fills any field. `applied` says which images get an effect, and `seed` is where their
    noise comes from.
    """

    kernel: Tensor  # [N, n, n]
    frequency: Tensor  # [N, P, C]
    angle: Tensor  # [N, P, C]
    strength: Tensor  # [N, P, C]
    center: Tensor  # [N, 2], as (y, x)
    depth: Tensor
    airlight: Tensor
    gain: Tensor
    mix: Tensor
    stretch: Tensor
    noise: Tensor
    applied: Tensor
    seed: Tensor

    def __init__(
        self,
        kernel: Tensor | None = None,
        frequency: Tensor | None = None,
        angle: Tensor | None = None,
        strength: Tensor | None = None,
        center: Tensor | None = None,
        depth: Tensor | float | None = None,
        airlight: Tensor | float | None = None,
        gain: Tensor | float | None = None,
        mix: Tensor | float | None = None,
        stretch: Tensor | bool | None = None,
        noise: Tensor | bool | None = None,
        applied: Tensor | bool | None = None,
        seed: Tensor | int = 0,
        **effects: Mapping[str, Any] | None,
    ) -> None:
        require_known(effects, _NAMES, "Params have no field")
        own = (kernel, frequency, angle, strength, center, depth, airlight, gain, mix)
        steps = dict(zip(_STEPS, (*own, stretch, noise, applied), strict=True))
        given = {name: values for name, values in effects.items() if values is not None}
        if not given or any(value is not None for value in steps.values()):
            given = {"physaug": steps, **given}
        self._set(*complete(given, seed))

    def _set(self, sections: Sections, seed: Tensor) -> None:
        steps = sections.get("physaug", {})
        for name in _STEPS:
            setattr(self, name, steps.get(name))
        self.seed = seed
        for name in POINTWISE:
            setattr(self, name, sections.get(name))

    if TYPE_CHECKING:

        def __getattr__(self, effect: str) -> Any: ...
        def __setattr__(self, effect: str, values: Any) -> None: ...

    @property
    def channels(self) -> int:
        return Layout.of(self.by_effect()).channels

    @property
    def device(self) -> torch.device:
        return self.seed.device

    def __len__(self) -> int:
        return self.seed.shape[0]

    def __getitem__(self, index: Any) -> Params:
        """The chosen images' parameters. A single index gives a batch of one."""
        if self.seed[index].ndim == 0:
            return self._map(lambda value: value[index][None])
        return self._map(lambda value: value[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Params) and _are_equal(self.as_dict(), other.as_dict())

    def as_dict(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {name: getattr(self, name) for name in _NAMES if getattr(self, name) is not None}

    def by_effect(self) -> Sections:
        """The fields of each effect that is on, in the order in which they act."""
        steps = {name: getattr(self, name) for name in _STEPS}
        sections = {} if self.kernel is None else {"physaug": steps}
        for name in POINTWISE:
            if getattr(self, name) is not None:
                sections[name] = getattr(self, name)
        return sections

    def to(self, device: torch.device | str | int) -> Params:
        return self._map(lambda value: value.to(device))

    def _map(self, change: Callable[[Tensor], Tensor]) -> Params:
        return Params(**storage.each_tensor(self.as_dict(), change))

    def save(self, file: storage.File) -> None:
        storage.write(file, self.as_dict())

    @staticmethod
    def load(file: storage.File) -> Params:
        """Reads what `save` wrote, onto the CPU. No code in the file is run."""
        stored = storage.read(file)
        try:
            return Params(**stored)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{file} is damaged: {error}") from error

    def pack(self, device: torch.device) -> Packed:
        return records.pack(self.by_effect(), self.seed, device)

    @staticmethod
    def unpack(packed: Packed) -> Params:
        params = object.__new__(Params)  # a record needs no checks
        params._set(records.unpack(packed), packed.seeds)
        return params


_NAMES = tuple(field.name for field in fields(Params))
_STEPS = _NAMES[: _NAMES.index("seed")]


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Tensor):
        return torch.equal(first, second.to(first.device))
    return first.keys() == second.keys() and all(_are_equal(first[x], second[x]) for x in first)


if hasattr(torch.serialization, "add_safe_globals"):  # torch.load then opens a checkpoint's Params
    torch.serialization.add_safe_globals([Params])
