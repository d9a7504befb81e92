"""Matches the class names of models and data sets, after the user's renames."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from physaug_cuda.io import InputError


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).casefold()


def spelt_as(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """`Traffic_Light` is `traffic light`, and a run's `bee (2)` is `bee`, unless that is known."""
    spellings = {_plain(x): x for x in reversed(known)}
    return [x if x in known else spellings.get(_plain(x.removesuffix(" (2)")), x) for x in names]


def renamed(names: Sequence[str], renames: Mapping[str, str]) -> list[str]:
    """New names that are only spelt differently become one."""
    spellings: dict[str, str] = {}
    new = {x: spellings.setdefault(_plain(y), y) for x, y in renames.items()}
    keys = spelt_as(names, list(renames))
    return [new.get(key, name) for key, name in zip(keys, names, strict=True)]


def check_renames(renames: Mapping[str, str], names: Sequence[str]) -> None:
    used = spelt_as(names, list(renames))
    for old in (x for x in renames if x not in used):
        hint = "".join(f" Did you mean {x}?" for x in get_close_matches(old, names, 1))
        raise InputError(f"there is no class {old!r} to rename.{hint}")


def listed(names: Iterable[str], most: int = 100) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
