"""Trains and tests one cell, with its output in its own log."""

from __future__ import annotations

import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
import torchvision

import physaug_cuda
from detectors.config.loading import as_plain
from detectors.evaluation.conditions import gather
from detectors.evaluation.corruptions import LIBRARY
from detectors.evaluation.scope import Scope
from detectors.evaluation.scorer import Scorer
from detectors.evaluation.summary import summarise
from detectors.inference.predictor import Predictor
from detectors.study.measures import MEASURES
from detectors.study.plan import Cell
from detectors.study.results import Folder, Result, write_result
from detectors.training import inputs, run_folder
from detectors.training.trainer import train
from physaug_cuda.io import InputError

_VERSIONS = {x.__name__: str(x.__version__) for x in (physaug_cuda, torch, torchvision, timm)}


class Job(NamedTuple):
    cell: Cell
    scope: Scope
    folder: Folder
    stored: Path | None  # the corrupted copies
    data: dict[str, Any]


def run_job(job: Job) -> str | None:
    """Writes the cell's result, or returns why it could not."""
    path = job.folder.log(job.cell)
    log = path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
    with log, redirect_stdout(log), redirect_stderr(log):
        try:
            write_result(job.folder.result(job.cell), _measure(job))
        except Exception as error:  # whatever it was, the other cells go on
            traceback.print_exc()
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return kind + str(error).partition("\n")[0]
    return None


def _measure(job: Job) -> Result:
    run, machine = job.folder.run(job.cell), job.cell.config.machine
    resumed, start = (run / run_folder.LAST).exists(), time.monotonic()
    train(job.cell.config, run)
    trained = time.monotonic()

    config, dataset = inputs.resolve(job.cell.config)
    predictor = Predictor.load(run, "last", machine.device, machine.workers)
    scorer = Scorer(predictor, dataset.classes, job.scope.min_score, run / "evaluation/conditions")
    conditions = gather(job.scope, dataset, str(config.eval.split), config.water, job.stored)
    scores, metric = scorer.score(conditions), config.eval.metric
    summary = summarise(scores, metric, config.water.seen_types)["summary"]
    return Result(
        config=as_plain(job.cell.config) | {"data": None},
        test=asdict(job.scope),
        data=job.data,
        summary={name: _rounded(summary[name]) for name in MEASURES if name in summary},
        conditions={name: _rounded(row[metric]) for name, row in scores.items()},
        seconds={"train": round(trained - start, 1), "test": round(time.monotonic() - trained, 1)},
        resumed=resumed,
        device=_device_name(predictor.device),
        versions=_VERSIONS | {"imagecorruptions": LIBRARY},
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()})"
