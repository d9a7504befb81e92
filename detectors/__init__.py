"""Trains and evaluates Faster R-CNN and DG-YOLO, with PhysAug or water quality transfer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from detectors.config import Config
from physaug_cuda.io import InputError

if TYPE_CHECKING:
    from detectors.config.loading import load_config
    from detectors.data import open_dataset
    from detectors.evaluation.evaluate import evaluate
    from detectors.inference.exporting import export
    from detectors.inference.predictor import Predictor
    from detectors.training.trainer import train

__all__ = [
    "Config",
    "InputError",
    "Predictor",
    "evaluate",
    "export",
    "load_config",
    "open_dataset",
    "train",
]

# Most of these import torch, which `inspect`, `score` and `--help` should not wait for.
_MODULES = {
    "Predictor": "inference.predictor",
    "evaluate": "evaluation.evaluate",
    "export": "inference.exporting",
    "load_config": "config.loading",
    "open_dataset": "data",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
