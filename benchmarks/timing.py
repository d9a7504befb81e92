"""Times contenders in turns, so that a change in the machine's load falls on all alike."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from benchmarks.case import Case
from benchmarks.contest import OURS, Contender
from benchmarks.machine import use_threads

FEWEST_ROUNDS = 3
_BUDGET = 0.4  # seconds, after which a slow contender sits out the remaining rounds
_SHORTEST_TIMING = 0.003
_LONGEST_WARM_UP = 0.03  # a longer call does not fit in any cache
_FLUSH_BYTES = 256 << 20  # several times any GPU's L2


class Clock:
    """pytest-benchmark's timer. It runs only for our calls, so its statistics are of ours alone."""

    seconds = 0.0

    @classmethod
    def read(cls) -> float:
        return cls.seconds


class Race:
    def __init__(self, case: Case, contenders: list[Contender]) -> None:
        self._case, self._contenders = case, contenders
        self._times: dict[str, list[float]] = {each.label: [] for each in contenders}
        self._estimates = {each.label: self._estimate(each) for each in contenders}

    def rounds(self, most: int) -> int:
        return max(FEWEST_ROUNDS, min(most, int(4 * _BUDGET / self._estimates[OURS])))

    def round(self) -> None:
        for contender in self._contenders:
            times = self._times[contender.label]
            if contender.name != OURS and len(times) >= FEWEST_ROUNDS and sum(times) > _BUDGET:
                continue
            times.append(self._time(contender, self._estimates[contender.label]))
        Clock.seconds += self._times[OURS][-1]

    def medians(self) -> dict[str, float]:
        return {label: statistics.median(times) for label, times in self._times.items()}

    def _estimate(self, contender: Contender) -> float:
        first = self._time(contender, _LONGEST_WARM_UP)
        return first if first > _LONGEST_WARM_UP else self._time(contender, first)

    def _time(self, contender: Contender, estimate: float) -> float:
        use_threads(contender.threads or self._case.threads)
        if estimate < _LONGEST_WARM_UP:
            contender.call()  # the previous contender has emptied the caches
        repeats = max(1, round(_SHORTEST_TIMING / estimate))
        if self._case.device == "cuda":
            return _time_on_gpu(contender.call, min(repeats, 10))
        start = time.perf_counter()
        for _ in range(repeats):
            contender.call()
        return (time.perf_counter() - start) / repeats


def _time_on_gpu(call: Callable[[], Any], repeats: int) -> float:
    """As in a training loop the host runs ahead, so its time shows only if the GPU runs dry."""
    flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(repeats)]
    for start, end in events:
        flush.zero_()
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(start.elapsed_time(end) for start, end in events) / 1000
