"""Finds beforehand what would stop a study, or spoil its comparison."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch

from detectors.config.loading import differences, load_config
from detectors.data import content
from detectors.data.images import check_images
from detectors.data.records import Dataset, Sample
from detectors.evaluation.scope import Scope
from detectors.models.build import new_detector
from detectors.models.devices import choose_device
from detectors.study.plan import Cell, Study
from detectors.study.plots import PLOTS
from detectors.study.report import TABLES
from detectors.study.results import Data, read_result
from detectors.study.testing import Tests
from detectors.training import inputs, run_folder
from detectors.training.examples import Examples
from physaug_cuda.io import InputError


def check_kept(study: Study, out: Path, tests: Tests, data: Data) -> None:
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
        content.accept_outline(unproven[0], tests.used_samples(), advice)


def check_cells(
    cells: Sequence[Cell], scope: Scope, out: Path, opened: Dataset, tests: Tests
) -> None:
    """Also downloads any weights, once for all cells."""
    built, files = set(), list[Sample]()
    for arm in dict.fromkeys(cell.arm for cell in cells):
        own = [cell for cell in cells if cell.arm == arm]
        try:
            config, dataset = inputs.resolve(own[0].config, opened)
            choose_device(config.machine.device)
            examples, split = Examples(config, dataset), str(config.eval.split)
            sets = tests._replace(config=config).sets(replace(scope, corruptions=[]))
            tests.classes.notes(sets, scope.by)
            files += chain(*(x.samples for x in sets.values()), dataset.split(split))
            files += examples.files()
            parts = config.backbone, config.faster_rcnn, config.anchor_free
            model = repr((config.model, config.weights, *parts))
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
