"""Trains and tests one arm with one seed."""

import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import torch

from detectors.config import Config
from detectors.data import content, urpc
from detectors.data.records import Dataset, Sample
from detectors.evaluation.corruptions import LIBRARY
from detectors.evaluation.evaluate import gather, score_sets
from detectors.evaluation.scope import MEASURES, Scope, summarise
from detectors.files.writing import read_claim
from detectors.inference.predictor import Predictor
from detectors.study.plan import Cell
from detectors.study.results import Data, Result, write_result
from detectors.training import inputs, run_folder
from detectors.training.trainer import train_on
from physaug_cuda.io import InputError

_LIBRARIES = ("physaug_cuda", "torch", "torchvision", "timm")


def run_cell(scope: Scope, out: Path, stored: Path | None, cell: Cell) -> str | None:
    """Writes the cell's result, or returns why it could not."""
    log = (out / "logs" / f"{cell.name}.log").open("a", 1, "utf-8", "backslashreplace")
    with log, redirect_stdout(log), redirect_stderr(log):
        try:
            write_result(cell.result(out), _measure(cell, scope, cell.run(out), stored))
        except Exception as error:  # whatever it was, the other cells go on
            traceback.print_exc()
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return kind + str(error).partition("\n")[0]
    return None


def _measure(cell: Cell, scope: Scope, run: Path, stored: Path | None) -> Result:
    resumed, start = (run / run_folder.LAST).exists(), time.monotonic()
    config, dataset = inputs.resolve(cell.config)
    data, files = describe_data(config, dataset, stored), inputs.describe_files(cell.config)
    train_on(config, dataset, run)
    trained = time.monotonic()

    predictor = Predictor.load(run, "last", config.machine.device, config.machine.workers)
    sets = gather(scope, dataset, data.split, config.water, stored)
    scores, _ = score_sets(predictor, sets, dataset.classes, scope.min_score, run / "evaluation")
    summary = summarise(scores, config.eval.metric, config.water.seen_types)["summary"]
    return Result(
        config=replace(cell.config, data=None),
        test=scope,
        data=data,
        summary={name: _rounded(summary[name]) for name in MEASURES if name in summary},
        conditions={name: _rounded(row[config.eval.metric]) for name, row in scores.items()},
        seconds={"train": round(trained - start, 1), "test": round(time.monotonic() - trained, 1)},
        resumed=resumed,
        device=_device_name(predictor.device),
        versions={name: version(name) for name in _LIBRARIES} | {"imagecorruptions": LIBRARY},
        files=files,
        problems=dataset.problem_summary(),
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU ({torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()})"


def describe_data(config: Config, dataset: Dataset, stored: Path | None) -> Data:
    """`config` is resolved."""
    split, used = str(config.eval.split), used_samples(config, dataset)
    return Data(
        split,
        len(dataset.split(split)),
        content.outline(dataset.classes, used)[:32],
        bool(stored and "imagecorruptions" not in read_claim(stored)),
        content.digest(dataset.classes, content.samples_digest(used)),
    )


def used_samples(config: Config, dataset: Dataset) -> list[Sample]:
    names = [config.train.split, str(config.eval.split), *dataset.domains, *sorted(urpc.TYPES)]
    return [sample for name in names for sample in dataset.splits.get(name, [])]
