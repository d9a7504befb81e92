"""Trains once what several arms have in common: the steps before their augmentation starts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detectors.config import Config, PhysAugConfig
from detectors.config.loading import identity
from detectors.data.content import digest
from detectors.data.records import Dataset
from detectors.files.writing import locked
from detectors.models.checkpoints import read_checkpoint, save_checkpoint
from detectors.study.plan import Cell
from detectors.training.run_folder import BEST, LAST, begin
from detectors.training.trainer import train_on


def _unaugmented(config: Config) -> Config:
    train = replace(config.train, augmented=(config.train.augmented[0], 1.0))
    return replace(config, augmentation="none", physaug=PhysAugConfig(), train=train)


def _start_name(config: Config) -> str:
    return (
        f"{digest(identity(_unaugmented(config)), config.machine.precision)[:8]}-seed{config.seed}"
    )


def from_shared_start(config: Config, dataset: Dataset, run: Path, starts: Path) -> None:
    """Gives a new run the checkpoint that it would have reached by itself, bit for bit."""
    if not config.train.augmented[0] or (run / LAST).exists():
        return
    start = starts / _start_name(config)
    with locked(start, wait=True):
        train_on(_unaugmented(config), dataset, start / "run", until_augmented=True)
        begin(run, config)
        for name in (x for x in (BEST, LAST) if (start / "run" / x).exists()):
            saved = replace(read_checkpoint(start / "run" / name), config=config)
            save_checkpoint(run / name, saved)


def starts_first(cells: Sequence[Cell]) -> list[Cell]:
    """So that no process waits for a start while it could train another."""
    names = [_start_name(x.config) if x.config.train.augmented[0] else x.name for x in cells]
    first = {name: at for at, name in reversed(list(enumerate(names)))}
    return [cells[at] for at in sorted(range(len(cells)), key=lambda at: at != first[names[at]])]
