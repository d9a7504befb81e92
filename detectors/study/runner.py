"""Runs the cells of a study that have no result yet."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import torch

from detectors.data import open_dataset
from detectors.data.loading import GPU_WORKERS
from detectors.evaluation.conditions import gather
from detectors.evaluation.tables import percent
from detectors.study import checks
from detectors.study.cell import Job, run_job
from detectors.study.copies import write_copies
from detectors.study.plan import Cell, Study
from detectors.study.results import Folder, read_result
from detectors.study.workers import Workers, share_machine
from detectors.training import inputs
from physaug_cuda.io import InputError, tell


def run_study(
    study: Study,
    out: str | Path,
    *,
    arms: Collection[str] = (),
    seeds: Collection[int] = (),
    jobs: int = 1,
    stored: str | Path | None = None,
    cache: str | Path | None = None,
) -> dict[str, str]:
    """Returns why each failed cell failed. The arguments are those of `physaug-detect study`."""
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, but is {jobs}")
    folder, chosen, scope = Folder(Path(out)), study.cells(arms, seeds), study.scope
    if (source := chosen[0].config.data) is None:
        raise InputError("this study needs a data set. Give one with --data.")
    opened, copies = open_dataset(source), Path(stored) if stored and scope.pairs() else None
    config, dataset = inputs.resolve(chosen[0].config, opened)
    split, data = str(config.eval.split), checks.describe_data(config, dataset, copies)
    checks.check_free(study, folder)
    checks.check_kept(study, folder, data)
    cells = [cell for cell in chosen if not folder.result(cell).exists()]
    if not cells:
        return {}
    checks.check_cells(cells, scope, folder, opened)
    if copies:
        gather(scope, dataset, split, config.water, copies)
    folder.logs.mkdir(parents=True, exist_ok=True)
    tell(inputs.describe(config, dataset))

    with ExitStack() as stack:
        jobs, cores, workers = min(jobs, len(cells)), len(os.sched_getaffinity(0)), None
        if jobs > 1:
            shares = share_machine(jobs, cores, torch.cuda.device_count())
            workers = stack.enter_context(closing(Workers(f"{run_job.__module__}:run_job", shares)))
            cells = [_within(cell, cores // jobs) for cell in cells]
        if scope.pairs() and not copies:
            tell("Corrupting the test images, once for all cells.")
            copies = write_copies(scope, dataset, split, Path(cache or folder.root / "corruptions"))
        tell(f"Running {len(cells)} of {len(chosen)} cells, {jobs} at a time. Logs: {folder.logs}")
        todo = [Job(cell, scope, folder, copies, data) for cell in cells]
        ends = workers.run(todo) if workers else ((job, run_job(job)) for job in todo)
        return _follow(ends, len(todo))


def _within(cell: Cell, cores: int) -> Cell:
    """Keeps the default number of loader processes from passing a cell's share of the cores."""
    machine = cell.config.machine
    if machine.workers is None and machine.device != "cpu" and torch.cuda.device_count():
        machine = replace(machine, workers=min(GPU_WORKERS, max(0, cores - 1)))
    return Cell(cell.arm, replace(cell.config, machine=machine))


def _follow(ends: Iterable[tuple[Job, str | None]], count: int) -> dict[str, str]:
    failures, start = {}, time.monotonic()
    for number, (job, failure) in enumerate(ends, 1):
        if failure:
            failures[job.cell.name] = failure
            outcome = f"FAILED: {failure}"
        else:
            result = read_result(job.folder.result(job.cell))
            scores = ", ".join(f"{name} {percent(x)}" for name, x in result.summary.items())
            times = ", ".join(f"{name} {x:.0f} s" for name, x in result.seconds.items())
            outcome = f"{scores} ({times})"
        tell(f"[{number}/{count}, {time.monotonic() - start:.0f} s] {job.cell.name}: {outcome}")
    return failures
