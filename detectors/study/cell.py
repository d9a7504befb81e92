"""Trains and tests one arm with one seed."""

import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import torch

from detectors.data.content import digest
from detectors.evaluation.corruptions import LIBRARY
from detectors.evaluation.measurement import Measurement
from detectors.evaluation.scope import MEASURES, Scope, summarise
from detectors.inference.predictor import Predictor
from detectors.study.page import write_worst
from detectors.study.plan import Cell
from detectors.study.results import Result, pack, write_result
from detectors.study.sharing import from_shared_start
from detectors.study.testing import MODEL, Tests
from detectors.training import inputs, run_folder
from detectors.training.trainer import train_on
from physaug_cuda.io import InputError

_PICTURES = 2  # for each condition and arm
_LIBRARIES = ("physaug_cuda", "torch", "torchvision", "timm")


def run_cell(scope: Scope, out: Path, stored: Path | None, cell: Cell) -> str | None:
    """Writes the cell's result, or returns why it could not."""
    log = (out / "logs" / f"{cell.name}.log").open("a", 1, "utf-8", "backslashreplace")
    with log, redirect_stdout(log), redirect_stderr(log):
        try:
            write_result(cell.result(out), _measure(cell, scope, out, stored))
        except Exception as error:  # whatever it was, the other cells go on
            traceback.print_exc()
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return kind + str(error).partition("\n")[0]
    return None


def _measure(cell: Cell, scope: Scope, out: Path, stored: Path | None) -> Result:
    run, start = cell.run(out), time.monotonic()
    resumed = (run / run_folder.LAST).exists()
    config, dataset = inputs.resolve(cell.config)
    tests, files = Tests.open(scope, config, dataset), inputs.describe_files(cell.config)
    data = tests.describe(scope, stored)
    from_shared_start(config, dataset, run, out / "starts" / digest(data.content, files)[:8])
    train_on(config, dataset, run)
    trained = time.monotonic()

    predictor = Predictor.load(run, "last", config.machine.device, config.machine.workers)
    metric, seen, sets = config.eval.metric, config.water.seen_types, tests.sets(scope, stored)
    found = Measurement(tests.classes, scope, metric, _PICTURES)
    found.run({MODEL: predictor}, sets, run / "evaluation")
    write_worst(cell.worst(out), found.galleries)
    scores = found.scores[MODEL]
    summary = summarise(scores, metric, seen)["summary"]
    return Result(
        config=replace(cell.config, data=None, images=None),
        test=replace(scope, domain=list(scope.domains())),
        data=data,
        summary={name: _rounded(summary[name]) for name in MEASURES if name in summary},
        conditions={name: _rounded(row[metric]) for name, row in scores.items()},
        seconds={"train": round(trained - start, 1), "test": round(time.monotonic() - trained, 1)},
        resumed=resumed,
        device=_device_name(predictor.device),
        versions={name: version(name) for name in _LIBRARIES} | {"imagecorruptions": LIBRARY},
        files=files,
        problems=tests.dataset.problem_summary(),
        notes=tests.classes.notes(sets, scope.by),
        resamples=pack(found.resamples(MODEL, seen), found.columns),
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()})"
