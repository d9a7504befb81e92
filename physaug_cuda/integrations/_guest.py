"""Draws inside a pipeline whose host has its own way of seeding."""

from __future__ import annotations

import copy
import random
from collections.abc import Mapping
from typing import Any

import torch

from physaug_cuda import SeededPhysAug


class GuestSampler(SeededPhysAug):
    """The host supplies a plain seed, which it can share or replay, and tosses the coin for `p`.

    Hosts repeat their numbers: mmengine seeds a restarted worker as it did the epoch before, and
    Albumentations gives all workers one stream. So both go through `salted`.
    """

    def __init__(self, preset: str, settings: Mapping[str, Any], alpha: bool) -> None:
        super().__init__(preset, p=1.0, alpha=alpha, **settings)
        given = {"preset": preset, "settings": dict(settings), "alpha": alpha}
        self.given: dict[str, Any] = copy.deepcopy(given)

    def coin_from(self, uniform: float) -> float:
        """The host's number for its coin, made to differ between workers and between epochs."""
        if torch.utils.data.get_worker_info() is None:
            return uniform
        return random.Random(self.salted(int(uniform * 2**53))).random()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "arguments" in state:  # as 0.1.0 pickled it
            preset, _, _, settings = state["arguments"]
            GuestSampler.__init__(self, preset, settings, alpha=True)
        else:
            self.__dict__.update(state)
