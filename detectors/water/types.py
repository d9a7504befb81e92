"""The numbers of the water types, and which of them may be trained on."""

from __future__ import annotations

from detectors.config.schema import WaterConfig
from physaug_cuda.io import InputError

ORIGINAL = 0
SEEN_TYPES = (1, 2, 3, 4, 5, 6, 7)
UNSEEN_TYPE = 8
TYPES = (*SEEN_TYPES, UNSEEN_TYPE)


def check_type(water_type: int) -> None:
    if water_type != ORIGINAL and water_type not in TYPES:
        raise InputError(f"a water type is 1 to 8, or 0 for the original, but got {water_type!r}")


def check_water(config: WaterConfig) -> None:
    """Refuses types that cannot be trained on."""
    types = config.types
    if UNSEEN_TYPE in types:
        raise InputError(f"water.types holds {UNSEEN_TYPE}, which is only ever tested on")
    if not set(types) <= set(SEEN_TYPES):
        raise InputError(f"water.types must be from 1 to 7, but is {types}")
    if len(set(types)) < len(types):
        raise InputError(f"water.types names a type twice: {types}")
    if config.train and not types:
        raise InputError("water.train needs at least one type in water.types")


def type_split(split: str, water_type: int) -> str:
    """The URPC layout's name for a split in a type of water."""
    return f"type{water_type}" if split == "train" else f"{split}_type{water_type}"


def type_title(water_type: int) -> str:
    return f"type {water_type}" + (" (unseen)" if water_type == UNSEEN_TYPE else "")
