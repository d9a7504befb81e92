"""Evaluates any detector in bad weather, and trains some with PhysAug or water transfer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from physaug_cuda.io import InputError as InputError

if TYPE_CHECKING:
    from detectors.config import Config as Config
    from detectors.config.loading import load_config as load_config
    from detectors.data import open_dataset as open_dataset
    from detectors.evaluation.evaluate import evaluate as evaluate
    from detectors.inference.exporting import export as export
    from detectors.inference.loading import load_model as load_model
    from detectors.inference.model import Model as Model
    from detectors.inference.predictor import Predictor as Predictor
    from detectors.training.trainer import train as train

# All need the detectors extra, and most import torch, which `inspect` should not wait for.
_MODULES = {
    "Config": "config",
    "Model": "inference.model",
    "Predictor": "inference.predictor",
    "evaluate": "evaluation.evaluate",
    "export": "inference.exporting",
    "load_config": "config.loading",
    "load_model": "inference.loading",
    "open_dataset": "data",
    "train": "training.trainer",
}
__all__ = ["InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
