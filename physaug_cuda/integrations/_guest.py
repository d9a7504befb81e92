"""Draws inside a pipeline whose host has its own way of seeding."""

from __future__ import annotations

import random
from collections.abc import Mapping
from typing import Any

import torch

from physaug_cuda._draws.records import Packed
from physaug_cuda.sampling import Sampler


class GuestSampler(Sampler):
    """Splits a draw in two: a plain seed, which the host can share or replay, and its expansion."""

    def __init__(self, preset: str, settings: Mapping[str, Any], alpha: bool) -> None:
        super().__init__(preset, 1.0, None, settings, alpha=alpha)

    def seed_from(self, random_bits: int) -> int:
        # Hosts repeat their bits: mmengine seeds a restarted worker as it did the epoch before,
        # and Albumentations gives all workers one stream. The loader's own seed differs each time.
        return self._salted(random_bits, by_worker=True)

    def coin_from(self, uniform: float) -> float:
        """The host's number for its coin, made to differ between workers and between epochs."""
        if torch.utils.data.get_worker_info() is None:
            return uniform
        return random.Random(self.seed_from(int(uniform * 2**53))).random()

    def expand_one(self, seed: int, channels: int) -> Packed:
        return self.expand(torch.tensor([seed], device="cpu"), self.colours(channels))
