"""One module for each effect: its settings, their defaults and bounds, and its plain torch form.

csrc/effects/order.h lists the effects. Each after PhysAug is the class of its name in the module of
its name: `medium.Medium` for "medium".
"""

from __future__ import annotations

from importlib import import_module
from typing import TypeVar

from physaug_cuda._backend.native import native
from physaug_cuda.effects.physaug import PhysAugSteps
from physaug_cuda.effects.pointwise import Pointwise
from physaug_cuda.effects.schema import Schema

_Class = TypeVar("_Class", bound=type)

POINTWISE: dict[str, type[Pointwise]] = {
    name: getattr(import_module(f"{__name__}.{name}"), name.title().replace("_", ""))
    for name in native.EFFECTS[1:]
}
SCHEMAS: tuple[Schema, ...] = (
    PhysAugSteps.schema(),
    *(effect.schema(name) for name, effect in POINTWISE.items()),
)
FIELDS = {schema.name: {field.name: field for field in schema.fields} for schema in SCHEMAS}


def with_effect_fields(cls: _Class) -> _Class:
    """Gives a dataclass-to-be a field for each effect after PhysAug, which is None if that is off.

    What was pickled before an effect existed lacks the attribute, and so finds this default.
    """
    cls.__annotations__ = {**cls.__annotations__, **dict.fromkeys(POINTWISE, "Any")}
    for name in POINTWISE:
        setattr(cls, name, None)
    return cls
