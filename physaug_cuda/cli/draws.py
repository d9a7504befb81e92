"""Gives each output its own draw, which depends on nothing but the seed and the output's name."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from physaug_cuda import SeededPhysAug, Settings
from physaug_cuda.io import InputError


class Draws:
    def __init__(self, seed: int, preset: str, settings: Mapping[str, Any]) -> None:
        self.seed, self.recipe = seed, (preset, sorted(settings.items()))
        try:
            nested = _nested(settings)
            Settings.of(preset, nested)  # the class's other arguments are no settings
            self.augment = SeededPhysAug(preset, **nested)
        except (TypeError, ValueError) as error:
            raise InputError(f"--set: {error}") from None

    def seed_of(self, name: str, copy: int) -> int:
        # macOS and Linux spell accents differently in the same file's name.
        key = os.fsencode(f"{self.seed}/{copy}/{unicodedata.normalize('NFC', name)}")
        # Not through a torch.Generator: it keeps 32 bits, so a large data set would repeat draws.
        return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little")


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`effect.name` is a setting of that effect, and switches it on."""
    nested = {name: value for name, value in settings.items() if "." not in name}
    for name in sorted(settings.keys() - nested.keys()):
        effect, _, own = name.partition(".")
        earlier = nested.get(effect, True)
        if earlier is not True and not isinstance(earlier, dict):
            raise ValueError(f"{name} cannot go with {effect}={earlier}")
        nested[effect] = ({} if earlier is True else earlier) | {own: settings[name]}
    return nested


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Holds for this thread, and for those that are started inside."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
