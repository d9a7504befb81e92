"""Finds before the first run what would stop a later one, or spoil the comparison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from detectors.config.loading import differences, load_config
from detectors.config.schema import Config
from detectors.data import urpc
from detectors.data.images import check_images
from detectors.data.records import Dataset, Sample
from detectors.evaluation.conditions import gather
from detectors.evaluation.scope import Scope
from detectors.files.folders import read_claim
from detectors.models.build import new_detector
from detectors.models.devices import choose_device
from detectors.study.plan import Cell, Study
from detectors.study.report import PLOTS, TABLES
from detectors.study.results import Folder, read_result
from detectors.training import inputs, run_folder
from detectors.training.examples import Examples
from physaug_cuda.io import InputError


def describe_data(config: Config, dataset: Dataset, stored: Path | None) -> dict[str, Any]:
    """What results must share to be compared, wherever the files lie. `config` is resolved."""
    split = str(config.eval.split)
    used = [config.train.split, split, *dataset.domains, *sorted(urpc.TYPES)]
    return {
        "split": split,
        "images": len(dataset.split(split)),
        "fingerprint": inputs.fingerprint(
            dataset.classes, *(dataset.splits.get(name, []) for name in used)
        )[:32],
        "foreign_corruptions": bool(stored and "imagecorruptions" not in read_claim(stored)),
    }


def check_free(study: Study, folder: Folder) -> None:
    """`results/` may have been deleted, to test the same runs under other conditions."""
    is_ours = folder.results.exists() or any(folder.run(x).exists() for x in study.cells())
    for path in (folder.root / name for name in (*TABLES, *PLOTS)):
        if path.exists() and not is_ours:
            raise InputError(f"the report would replace {path}. Give another --out.")


def check_kept(study: Study, folder: Folder, data: dict[str, Any]) -> None:
    for cell in study.cells():
        if (path := folder.result(cell)).exists():
            result = read_result(path)
            changes = result.differences(cell, study.scope)
            changes += [
                f"data.{name} is {result.data.get(name)}, not {value}"
                for name, value in data.items()
                if result.data.get(name) != value
            ]
            _refuse(path, changes)


def check_cells(cells: Sequence[Cell], scope: Scope, folder: Folder, opened: Dataset) -> None:
    """Also downloads any weights, once for all cells."""
    built, files = set(), list[Sample]()
    for arm in dict.fromkeys(cell.arm for cell in cells):
        own = [cell for cell in cells if cell.arm == arm]
        try:
            config, dataset = inputs.resolve(own[0].config, opened)
            choose_device(config.machine.device)
            examples = Examples(config, dataset)
            uncorrupted = replace(scope, corruptions=[])
            for condition in gather(uncorrupted, dataset, str(config.eval.split), config.water):
                files += condition.samples
            files += [*examples.files(), *dataset.split(str(config.eval.split))]
            model = repr((config.model, config.weights, config.backbone, config.faster_rcnn))
            if model not in built:
                with torch.random.fork_rng(devices=[]):
                    new_detector(config, dataset.classes, examples.box_sizes())
                built.add(model)
        except InputError as error:
            raise InputError(f"arm {arm}: {error}") from None
        for cell in own:
            if ((run := folder.run(cell)) / run_folder.LAST).exists():
                begun = load_config(run / run_folder.CONFIG)
                _refuse(run, differences(begun, replace(config, seed=cell.config.seed)))
    check_images(files)


def _refuse(path: Path, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"{path} is not of this study: its {'; '.join(changes[:4])}. "
            "Delete it, rename the arm, or give another --out."
        )
