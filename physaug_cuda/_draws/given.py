"""Checks values that a caller gives for the effects, and completes them from the schemas."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from physaug_cuda._backend.limits import check_draw_size
from physaug_cuda._draws.records import Sections
from physaug_cuda._inputs.names import require_known
from physaug_cuda._inputs.parameters import as_tensor, parameter
from physaug_cuda.effects import SCHEMAS
from physaug_cuda.effects.schema import Field, resolved

_FIELDS = {schema.name: {field.name: field for field in schema.fields} for schema in SCHEMAS}


def complete(given: Mapping[str, Mapping[str, Any]], seed: Any) -> tuple[Sections, Tensor]:
    """The first values with all their axes give the sizes and the device. A number fills any."""
    entries = [entry for effect, values in given.items() for entry in _entries(effect, values)]
    sizes: dict[Any, int] = {}
    device = None
    for _, field, value in entries:
        if isinstance(value, Tensor) and value.ndim == 1 + len(field.shape):
            device = device or value.device
            for axis, size in zip(("N", *field.shape), value.shape, strict=True):
                sizes.setdefault(axis, size)
    for effect, field, value in entries:
        if any(isinstance(axis, str) and axis not in sizes for axis in ("N", *field.shape)):
            wanted = ", ".join(map(str, ("N", *field.shape)))
            found = list(value.shape) if isinstance(value, Tensor) else value
            raise ValueError(f"{_label(effect, field)} must have shape [{wanted}], got {found}")
    side = sizes.get("n", 1)
    if side % 2 == 0:
        raise ValueError(f"kernel must have shape [N, n, n] with n odd, got n = {side}")
    check_draw_size(channels=sizes.get("C", 1), particles=sizes.get("P", 0), kernel_size=side)

    assert device is not None  # it came with N
    sections: Sections = {effect: {} for effect in given}
    for effect, field, value in entries:
        shape = (sizes["N"], *resolved(field.shape, sizes))
        tensor = parameter(_label(effect, field), value, shape, device, field.dtype)
        sections[effect][field.name] = tensor
    return sections, parameter("seed", seed, (sizes["N"],), device, torch.int64)


def _entries(effect: str, values: Mapping[str, Any]) -> list[tuple[str, Field, Any]]:
    """Each field with a number or a tensor: first those that were given, in their order."""
    fields = _FIELDS[effect]
    if not isinstance(values, Mapping):
        raise TypeError(f"{effect} must be a dict of its fields, got {type(values).__name__}")
    require_known(values, fields, f"{effect} has no field")
    entries = []
    for name in [*values, *(name for name in fields if name not in values)]:
        field, value = fields[name], values.get(name)
        value = field.default if value is None else value
        if value is None:
            raise TypeError(f"Params need a value for {_label(effect, field)}")
        is_number = isinstance(value, int | float)
        entries.append((effect, field, value if is_number else as_tensor(value, field.dtype)))
    return entries


def _label(effect: str, field: Field) -> str:
    return field.name if effect == "physaug" else f"{effect}'s {field.name}"
