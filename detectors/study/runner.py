"""Runs the cells that have no result yet, in processes of which any may die without harm."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
from loky import ProcessPoolExecutor

from detectors.data.batches import GPU_WORKERS
from detectors.data.content import scattered
from detectors.data.copies import check_folder
from detectors.evaluation.copies import write_for_study
from detectors.report.tables import percent
from detectors.study.cell import run_cell
from detectors.study.checks import check_cells, check_kept
from detectors.study.plan import Cell, Study
from detectors.study.results import read_result
from detectors.study.sharing import starts_first
from detectors.study.testing import Tests
from detectors.training import inputs
from physaug_cuda.io import InputError, require_writable, tell, usable_cores

Job = TypeVar("Job")
Environment = dict[str, str]


def run_study(
    study: Study,
    out: Path,
    arms: Collection[str] = (),
    seeds: Collection[int] = (),
    jobs: int = 1,
    stored: Path | None = None,
    cache: Path | None = None,
) -> list[str]:
    """Returns a line for each failed cell. The arguments are those of `physaug-detect study`."""
    chosen, scope = study.cells(arms, seeds), study.scope
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, but is {jobs}")
    if stored and not scope.pairs():
        raise InputError("--stored does nothing without `test.corruptions`")
    opened = inputs.open_data(chosen[0].config)
    config, dataset = inputs.resolve(chosen[0].config, opened)
    tests = Tests.open(scope, config, dataset)
    inputs.describe(config, tests.dataset)
    check_kept(study, out, tests, data := tests.describe(scope, stored))
    if not (cells := [cell for cell in chosen if not cell.result(out).exists()]):
        return []
    check_cells(cells, scope, out, opened, tests)
    if stored:
        tests.sets(scope, stored)  # finds and checks the copies
    elif scope.pairs():
        tell("Corrupting the test images, once for all cells.")
        check_folder(cache := cache or out / "corruptions", dataset)
        images = scattered(dataset.split(data.split), scope.limit)
        stored = write_for_study(images, scope.pairs(), cache)
    require_writable(out / "logs")

    run, jobs, cores = partial(run_cell, scope, out, stored), min(jobs, len(cells)), usable_cores()
    tell(f"Running {len(cells)} of {len(chosen)} cells, {jobs} at a time. Logs: {out / 'logs'}")
    if jobs == 1:
        return _follow(((cell, run(cell)) for cell in cells), len(cells), out)
    shares = share_machine(jobs, cores, torch.cuda.device_count())
    cells = [_within(cell, cores // jobs) for cell in starts_first(cells)]
    return _follow(run_in_processes(run, cells, shares), len(cells), out)


def _within(cell: Cell, cores: int) -> Cell:
    """Keeps the default number of loader processes from passing a cell's share of the cores."""
    machine = cell.config.machine
    if machine.workers is None and machine.device != "cpu" and torch.cuda.device_count():
        machine = replace(machine, workers=min(GPU_WORKERS, max(0, cores - 1)))
    return Cell(cell.arm, replace(cell.config, machine=machine))


def _follow(ends: Iterable[tuple[Cell, str | None]], count: int, out: Path) -> list[str]:
    failures, start = [], time.monotonic()
    for number, (cell, failure) in enumerate(ends, 1):
        if failure:
            failures.append(f"{cell.name} failed: {failure}")
            outcome = f"FAILED: {failure}"
        else:
            result = read_result(cell.result(out))
            scores = ", ".join(f"{name} {percent(x)}" for name, x in result.summary.items())
            times = ", ".join(f"{name} {x:.0f} s" for name, x in result.seconds.items())
            outcome = f"{scores} ({times})"
        tell(f"[{number}/{count}, {time.monotonic() - start:.0f} s] {cell.name}: {outcome}")
    return failures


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
