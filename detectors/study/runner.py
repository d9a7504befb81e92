"""Runs the cells of a study that have no result yet."""

import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from detectors.data.copies import check_folder
from detectors.data.loading import GPU_WORKERS
from detectors.data.splits import scattered
from detectors.evaluation.conditions import gather
from detectors.evaluation.stored import write_for_study
from detectors.report.tables import percent
from detectors.study import checks
from detectors.study.cell import run_cell
from detectors.study.plan import Cell, Study
from detectors.study.results import read_result
from detectors.study.workers import run_in_processes, share_machine
from detectors.training import inputs
from physaug_cuda.io import InputError, require_writable, tell, usable_cores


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
    inputs.describe(config, dataset)
    data = checks.describe_data(config, dataset, stored)
    checks.check_kept(study, out, config, dataset, data)
    if not (cells := [cell for cell in chosen if not cell.result(out).exists()]):
        return []
    checks.check_cells(cells, scope, out, opened)
    if stored:
        list(gather(scope, dataset, data.split, config.water, stored))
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
    cells = [_within(cell, cores // jobs) for cell in cells]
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
