"""Reads `RUN... IMAGE...`, for the commands that draw several runs side by side."""

from __future__ import annotations

import os
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from physaug_cuda.io import InputError

if TYPE_CHECKING:
    from detectors.inference.predictor import Predictor


def split_runs(run: str, paths: list[str]) -> tuple[list[Path], list[Path]]:
    given = [Path(path) for path in paths]
    more = list(takewhile(lambda path: path.suffix == ".pt" or (path / "last.pt").exists(), given))
    if len(more) == len(given):
        raise InputError("every path is a run. Give images after them.")
    return [Path(run), *more], given[len(more) :]


def load_runs(runs: list[Path], checkpoint: str, device: str) -> dict[str, Predictor]:
    """By the shortest names that tell them apart."""
    from detectors.inference.predictor import Predictor

    paths = list(dict.fromkeys(Path(os.path.abspath(run)) for run in runs))
    shared = os.path.commonpath([path.parent for path in paths])
    return {str(x.relative_to(shared)): Predictor.load(x, checkpoint, device) for x in paths}
