"""The numbers of the water types, and which of them may be trained on."""

ORIGINAL = 0
SEEN_TYPES = (1, 2, 3, 4, 5, 6, 7)
UNSEEN_TYPE = 8
TYPES = (*SEEN_TYPES, UNSEEN_TYPE)


def type_split(split: str, water_type: int) -> str:
    """The URPC layout's name for a split in a type of water."""
    return f"type{water_type}" if split == "train" else f"{split}_type{water_type}"
