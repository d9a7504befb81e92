"""Checks values that a caller gives for the effects, and completes them from the schemas."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda._backend.tracing import is_compiling
from physaug_cuda._draws.records import Sections
from physaug_cuda._inputs.names import require_known
from physaug_cuda._inputs.parameters import as_tensor, parameter
from physaug_cuda.effects import FIELDS, SCHEMAS
from physaug_cuda.effects.schema import resolved

_SIZES = {schema.name: schema.sizes for schema in SCHEMAS}


def complete(given: Mapping[str, Mapping[str, Any]], seed: Any) -> tuple[Sections, Tensor]:
    """The first values with all their axes give the sizes and the device. A number fills any."""
    sections = {effect: _converted(effect, values) for effect, values in given.items()}
    sizes, device = _sizes_of(sections)
    side = sizes.get("n", 1)
    if side % 2 == 0:
        raise ValueError(f"kernel must have shape [N, n, n] with n odd, got n = {side}")
    check_draw_size(channels=sizes["C"], particles=sizes.get("P", 0), kernel_size=side)

    count = sizes["N"]
    for effect, values in sections.items():
        for name, (_, letters, default, dtype, *_) in FIELDS[effect].items():
            shape = (count, *resolved(letters, sizes)) if letters else (count,)
            value = values.get(name, default)
            values[name] = parameter(_label(effect, name), value, shape, device, dtype)
    return sections, parameter("seed", seed, (count,), device, torch.int64)


def _converted(effect: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are there, each as a number or a tensor."""
    fields = FIELDS[effect]
    if not isinstance(values, Mapping):
        raise TypeError(f"{effect} must be a dict of its fields, got {type(values).__name__}")
    require_known(values, fields, f"{effect} has no field")
    for name, field in fields.items():
        if field.default is None and values.get(name) is None:
            alone = " PhysAug's own fields go together." * (effect == "physaug")
            raise TypeError(f"Params need a value for {_label(effect, name)}.{alone}")
    converted = {
        name: value if isinstance(value, (int, float)) else as_tensor(value, fields[name].dtype)
        for name, value in values.items()
        if value is not None
    }
    # A caller's tensor may lie on a GPU, which must not be waited for.
    for name in () if is_compiling() else converted:
        if (within := fields[name].within) and not isinstance(values[name], Tensor):
            given, (low, high) = torch.as_tensor(converted[name]), within
            if (given < low).any() or (given > high).any():
                raise ValueError(f"{_label(effect, name)} must stay within {low}..{high}")
    return converted


def _sizes_of(sections: Sections) -> tuple[dict[Any, int], torch.device]:
    sizes: dict[Any, int] = {}
    devices = []
    for effect, values in sections.items():
        for name, value in values.items():
            letters = FIELDS[effect][name].shape
            if isinstance(value, Tensor) and value.ndim == 1 + len(letters):
                devices.append(value.device)
                for letter, size in zip(("N", *letters), value.shape, strict=True):
                    sizes.setdefault(letter, size)
    for effect in sections:
        for letter, (name, _) in _SIZES[effect].items():
            if letter not in sizes:
                wanted = ", ".join(map(str, ("N", *FIELDS[effect][name].shape)))
                raise ValueError(f"{_label(effect, name)} must have shape [{wanted}]")
    return sizes, devices[0]


def _label(effect: str, name: str) -> str:
    return name if effect == "physaug" else f"{effect}'s {name}"
