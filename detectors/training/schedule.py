"""Which images and which rate each step gets. It depends on the config and the step alone."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from detectors.config import Config
from detectors.data.content import seed_for
from detectors.data.records import Sample

_WARMUP_START = 0.001


class Draw(NamedTuple):
    index: int  # type: ignore[assignment]
    visit: int  # the passes through the data that came before
    seed: int
    augmented: bool = True


class Schedule:
    """Steps are optimiser steps, counted from 0."""

    def __init__(self, config: Config, samples: Sequence[Sample]) -> None:
        self._train, self._seed, self._every = config.train, config.seed, config.eval.every
        self._upright = [sample.size[0] > sample.size[1] for sample in samples]
        self._step_images = self._train.batch * self._train.accumulate
        self.epoch_steps = math.ceil(len(samples) * self._train.passes / self._step_images)
        self._full_steps = self._train.epochs * self.epoch_steps
        self.steps = min(self._full_steps, self._train.max_steps or self._full_steps)
        self.augmented = range(*(round(x * self._full_steps) for x in self._train.augmented))

    def progress(self, step: int) -> float:
        return step / self._full_steps

    def rate(self, step: int) -> float:
        own = self._train
        if own.decay == "cosine":
            factor = (1 + math.cos(math.pi * self.progress(step))) / 2
        else:
            factor = 0.1 ** sum(step >= epoch * self.epoch_steps for epoch in own.decay)
        if step < own.warmup_steps:
            factor *= _WARMUP_START + (1 - _WARMUP_START) * step / own.warmup_steps
        return own.rate * factor

    def validates_after(self, done: int) -> bool:
        return done == self.steps or (done > 0 and done % (self._every * self.epoch_steps) == 0)

    def batches(self, start: int = 0, rank: int = 0, ranks: int = 1) -> Iterator[list[Draw]]:
        """This process's share of every batch, from step `start` to the end."""
        first, end = (step * self._train.accumulate for step in (start, self.steps))
        in_epoch = self.epoch_steps * self._train.accumulate
        for epoch in range(first // in_epoch, math.ceil(end / in_epoch)):
            for number, batch in enumerate(self._epoch(epoch), epoch * in_epoch):
                if first <= number < end:
                    augmented = number // self._train.accumulate in self.augmented
                    yield [draw._replace(augmented=augmented) for draw in batch[rank::ranks]]

    def _epoch(self, epoch: int) -> Iterator[list[Draw]]:
        """Upright and wide images go in separate batches, which then need little padding."""
        waiting: dict[bool, list[Draw]] = {False: [], True: []}
        for draw in self._draws(epoch):
            upright = self._upright[draw.index]
            waiting[upright].append(draw)
            if len(waiting[upright]) == self._train.batch:
                yield waiting[upright]
                waiting[upright] = []
        if rest := waiting[False] + waiting[True]:
            yield rest

    def _draws(self, epoch: int) -> Iterator[Draw]:
        """The epoch's passes, and as much of one more as fills its last step."""
        count, wanted = len(self._upright), self.epoch_steps * self._step_images
        for lap in range(math.ceil(wanted / count)):
            # RandomState's streams are frozen, so a run can resume under another NumPy.
            shuffle = np.random.RandomState(seed_for(self._seed, "order", epoch, lap) % 2**32)
            for index in shuffle.permutation(count)[: wanted - lap * count].tolist():
                seed = seed_for(self._seed, "sample", epoch, lap, index)
                yield Draw(index, epoch * self._train.passes + lap, seed)
