"""Runs jobs in lasting processes, of which any may die without harm to the others."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any, TypeVar

from loky import ProcessPoolExecutor

Job = TypeVar("Job")
Environment = dict[str, str]


def share_machine(jobs: int, cores: int, gpus: int) -> list[Environment]:
    """For each process its part of the cores, and one of the visible GPUs in turn."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listed.split(",")[:gpus] if listed else list(map(str, range(gpus)))
    threads = {f"{x}_NUM_THREADS": str(max(1, cores // jobs)) for x in ("OMP", "MKL", "OPENBLAS")}
    devices = [{"CUDA_VISIBLE_DEVICES": name} for name in names] or [{}]
    return [threads | devices[slot % len(devices)] for slot in range(jobs)]


def run_in_processes(
    function: Callable[[Job], str | None], jobs: Sequence[Job], environments: list[Environment]
) -> Iterator[tuple[Job, str | None]]:
    """Starts the jobs in their order, and yields each with its failure when it ends."""

    def start(slot: int) -> ProcessPoolExecutor:  # a pool each, as one death breaks a whole pool
        return ProcessPoolExecutor(1, initializer=_begin, env=environments[slot])

    waiting, idle = list(reversed(jobs)), list(reversed(range(len(environments))))
    pools, busy = {slot: start(slot) for slot in idle}, dict[Any, tuple[Job, int]]()
    try:
        while waiting or busy:
            while waiting and idle:
                job, slot = waiting.pop(), idle.pop()
                busy[pools[slot].submit(function, job)] = job, slot
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                job, slot = busy.pop(future)
                error = future.exception()
                failure = " ".join(str(error).split()) if error else future.result()
                if failure:  # a CUDA error would fail this process's later jobs too
                    pools[slot].shutdown(kill_workers=True)
                    pools[slot] = start(slot)
                idle.append(slot)
                yield job, failure
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and stops this
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # Its loaders would be started like itself, and each spend seconds on imports.
    multiprocessing.set_start_method("fork", force=True)


def _end_with(parent: int) -> None:
    """An orphan would train on, and keep its run locked."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
