"""The checkpoint file: tensors and plain data, under a format number."""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from detectors.config.loading import as_plain
from detectors.config.schema import Config
from detectors.data.coco import category_ids
from detectors.data.records import Dataset
from detectors.models.detector import Detector
from detectors.models.weights import read_plain, tensors_in
from physaug_cuda.io import InputError, atomically

FORMAT = 1
_FORMAT_KEY = "physaug_detector"
_CONTENTS = {"config": dict, "classes": list, "category_ids": list, "model": dict}
_TRAINING = {"optimizer": dict, "scaler": dict, "history": dict, "data": str}
_LARGEST_CONFIG = 10_000  # pieces of JSON. A pickle's shared lists can stand for billions.


def save_checkpoint(
    path: Path, config: Config, dataset: Dataset, model: Detector, **more: Any
) -> None:
    contents = {
        "config": as_plain(config),
        "classes": dataset.classes,
        "category_ids": category_ids(dataset),
        "model": model.state_dict(),
    }
    # Through a file object the archive does not take the temporary name, and a full disk says so.
    with atomically(path, durable=True) as partial, partial.open("wb") as file:
        torch.save({_FORMAT_KEY: FORMAT, **contents, **more}, file)


def read_checkpoint(path: Path) -> dict[str, Any]:
    found = read_plain(path)
    version = found.get(_FORMAT_KEY) if isinstance(found, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a checkpoint of physaug-detect")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}. Upgrade physaug-cuda to read it.")
    _require(found, _CONTENTS, path)
    if "training" in found:
        _require(found, {"training": dict, "step": int}, path)
        _require(found["training"], _TRAINING, path)
    classes, ids = found["classes"], found["category_ids"]
    kinds = {*map(type, classes)}, {*map(type, ids)}
    if kinds != ({str}, {int}) or len(classes) != len(ids):
        raise InputError(f"{path} is damaged: its classes need a name and an id each")
    if not _is_small_and_plain(found["config"]):
        raise InputError(f"{path} is damaged: its config holds more than settings")
    tensors_in(found, path)
    return found


def _require(found: dict[str, Any], kinds: Mapping[str, type], path: Path) -> None:
    for key, kind in kinds.items():
        if not isinstance(found.get(key), kind):
            raise InputError(f"{path} is damaged: it has no {key}")


def _is_small_and_plain(config: dict[str, Any]) -> bool:
    try:
        return not any(islice(json.JSONEncoder().iterencode(config), _LARGEST_CONFIG, None))
    except (TypeError, ValueError, RecursionError):
        return False


def find_checkpoint(run: str | Path, name: str = "last") -> Path:
    """`run` is a run's folder, or a checkpoint itself."""
    run = Path(run)
    if run.is_file():
        return run
    if not run.is_dir():
        raise InputError(f"there is no run {run}")
    path = run / f"{name.removesuffix('.pt')}.pt"
    if not path.is_file():
        found = ", ".join(sorted(x.stem for x in run.glob("[!.]*.pt"))) or "none"
        raise InputError(f"{run} has no checkpoint {path.name}. Its checkpoints: {found}")
    return path
