"""Trains and tests one cell, and finds beforehand what would stop it or spoil the comparison."""

import time
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import torch

from detectors.config import Config
from detectors.config.loading import differences, load_config
from detectors.data import content, urpc
from detectors.data.images import check_images
from detectors.data.records import Dataset, Sample
from detectors.evaluation.corruptions import LIBRARY
from detectors.evaluation.evaluate import gather, score_sets
from detectors.evaluation.scope import MEASURES, Scope, summarise
from detectors.files.writing import read_claim
from detectors.inference.predictor import Predictor
from detectors.models.build import new_detector
from detectors.models.devices import choose_device
from detectors.study.plan import Cell, Study
from detectors.study.report import PLOTS, TABLES
from detectors.study.results import Data, Result, read_result, write_result
from detectors.training import inputs, run_folder
from detectors.training.examples import Examples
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
    split, used = str(config.eval.split), _used(config, dataset)
    return Data(
        split,
        len(dataset.split(split)),
        content.outline(dataset.classes, used)[:32],
        bool(stored and "imagecorruptions" not in read_claim(stored)),
        content.digest(dataset.classes, content.samples_digest(used)),
    )


def _used(config: Config, dataset: Dataset) -> list[Sample]:
    names = [config.train.split, str(config.eval.split), *dataset.domains, *sorted(urpc.TYPES)]
    return [sample for name in names for sample in dataset.splits.get(name, [])]


def check_kept(study: Study, out: Path, config: Config, dataset: Dataset, data: Data) -> None:
    """`results/` may have been deleted, to test the same runs under other conditions."""
    is_ours = (out / "results").exists() or any(cell.run(out).exists() for cell in study.cells())
    for path in (out / name for name in (*TABLES, *PLOTS)):
        if path.exists() and not is_ours:
            raise InputError(f"the report would replace {path}. Give another --out.")
    unproven = []
    for cell in (cell for cell in study.cells() if cell.result(out).exists()):
        result, files = read_result(cell.result(out)), inputs.describe_files(cell.config)
        changes = result.differences(cell, study.scope) + result.data.differences(data)
        changes += [f"{x} has changed" for x in files if result.files.get(x, files[x]) != files[x]]
        _refuse(cell.result(out), changes)
        unproven += [cell.result(out)] * (result.data.content is None)
    if unproven:
        advice = "Read it with --report-only, or delete it to test its run again."
        content.accept_outline(unproven[0], _used(config, dataset), advice)


def check_cells(cells: Sequence[Cell], scope: Scope, out: Path, opened: Dataset) -> None:
    """Also downloads any weights, once for all cells."""
    built, files = set(), list[Sample]()
    for arm in dict.fromkeys(cell.arm for cell in cells):
        own = [cell for cell in cells if cell.arm == arm]
        try:
            config, dataset = inputs.resolve(own[0].config, opened)
            choose_device(config.machine.device)
            examples, split = Examples(config, dataset), str(config.eval.split)
            sets = gather(replace(scope, corruptions=[]), dataset, split, config.water).values()
            files += chain(*(x.samples for x in sets), examples.files(), dataset.split(split))
            model = repr((config.model, config.weights, config.backbone, config.faster_rcnn))
            if model not in built:
                with torch.random.fork_rng(devices=[]):
                    new_detector(config, dataset.classes, examples.box_sizes())
                built.add(model)
        except InputError as error:
            raise InputError(f"arm {arm}: {error}") from None
        for cell in own:
            if ((run := cell.run(out)) / run_folder.LAST).exists():
                begun = load_config(run / run_folder.CONFIG)
                _refuse(run, differences(begun, replace(config, seed=cell.config.seed)))
    check_images(files)


def _refuse(path: Path, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{path} is not of this study: its {'; '.join(changes[:4])}. "
            "Delete it, rename the arm, or give another --out."
        )
