"""Gives each output its own draw, which depends on nothing but the seed and the output's name."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from physaug_cuda._draws.records import Packed
from physaug_cuda.io import InputError
from physaug_cuda.sampling import Sampler


class Draws:
    def __init__(self, seed: int, preset: str, settings: Mapping[str, Any]) -> None:
        self.seed, self.recipe = seed, (preset, sorted(settings.items()))
        try:
            self.sampler = Sampler(preset, 1.0, None, settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"--set: {error}") from None

    def draw(self, name: str, copy: int, channels: int) -> Packed:
        # macOS and Linux spell accents differently in the same file's name.
        key = os.fsencode(f"{self.seed}/{copy}/{unicodedata.normalize('NFC', name)}")
        bits = int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), "little", signed=True)
        # Not through a torch.Generator: it keeps 32 bits, so a large data set would repeat draws.
        return self.sampler.expand(torch.tensor([bits]), channels)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Holds for this thread, and for those that are started inside."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
