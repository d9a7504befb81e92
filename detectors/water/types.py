"""The numbers of the water types, and which of them may be trained on."""

from physaug_cuda.io import InputError

ORIGINAL = 0
SEEN_TYPES = (1, 2, 3, 4, 5, 6, 7)
UNSEEN_TYPE = 8
TYPES = (*SEEN_TYPES, UNSEEN_TYPE)


def check_type(water_type: int) -> None:
    if water_type != ORIGINAL and water_type not in TYPES:
        raise InputError(f"a water type is 1 to 8, or 0 for the original, but got {water_type!r}")


def type_split(split: str, water_type: int) -> str:
    """The URPC layout's name for a split in a type of water."""
    return f"type{water_type}" if split == "train" else f"{split}_type{water_type}"


def type_title(water_type: int) -> str:
    return f"type {water_type}" + (" (unseen)" if water_type == UNSEEN_TYPE else "")
