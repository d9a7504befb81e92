"""Loads the models that a user names: our runs, other libraries' detectors and functions."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from detectors.inference.adapters import ADAPTERS, as_model
from detectors.inference.model import Model
from detectors.inference.predictor import Predictor
from detectors.models.devices import choose_device
from physaug_cuda.io import InputError

AnyModel = Predictor | Model


def is_foreign(source: object) -> bool:
    return str(source).startswith(tuple(f"{kind}:" for kind in ADAPTERS))


def load_model(
    source: str | Path, checkpoint: str = "last", device: str = "auto", workers: int | None = None
) -> AnyModel:
    """A run, or `hf:NAME`, `ultralytics:FILE`, `torchvision:NAME` or `python:MODULE:NAME`."""
    if not is_foreign(source):
        if not os.path.exists(source):
            kinds = ", ".join(f"{kind}:" for kind in ADAPTERS)
            raise InputError(f"there is no run {source}. Other models begin with one of {kinds}")
        return Predictor.load(source, checkpoint, device, workers)
    (kind, _, name), target = str(source).partition(":"), choose_device(device)
    try:
        model = ADAPTERS[kind](os.path.expanduser(name), target)
    except Exception as error:  # the libraries and the hubs' clients fail in many ways
        cause = " ".join(str(error).split())[:400].rstrip(".") or type(error).__name__
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        advice = f" Run `pip install {missing}`." * (missing in ("transformers", "ultralytics"))
        raise InputError(f"cannot load {source}: {cause}.{advice}") from None
    model.name, model.device, model.workers = str(source), target, workers
    return model


def load_models(sources: Sequence[Any], classes: Any = None, **options: Any) -> dict[str, AnyModel]:
    """By short names that tell them apart. `classes` are those of a plain function."""
    if classes is not None and all(isinstance(x, str | Path) for x in sources):
        raise InputError("`classes` are for a function. These models know their own.")
    if options.get("checkpoint", "last") != "last" and all(map(is_foreign, sources)):
        raise InputError("--checkpoint chooses among a run's. These models have only one.")

    def load(source: Any) -> AnyModel:
        if isinstance(source, str | Path):
            return load_model(source, **options)
        return source if isinstance(source, Predictor) else as_model(source, classes)

    loaded = list(map(load, sources))
    runs = {x: _run_path(y) for x, y in enumerate(loaded) if isinstance(y, Predictor)}
    shared = os.path.commonpath([path.parent for path in runs.values()] or [Path()])
    models: dict[str, AnyModel] = {}
    for at, model in enumerate(loaded):
        name = model.name if isinstance(model, Model) else str(runs[at].relative_to(shared))
        if isinstance(model, Model) and model.fingerprint and name in models:
            raise InputError(f"two models are called {name}. Give each `Model` its own name.")
        models[f"{name} ({at + 1})" if name in models else name] = model
    return models


def _run_path(run: Predictor) -> Path:
    path = Path(os.path.abspath(run.path))
    return path.parent if path.name == "last.pt" else path


def results_folder(models: Iterable[AnyModel], name: str) -> Path:
    """In the first run's folder, or else in the working directory."""
    return next((x.path.parent for x in models if isinstance(x, Predictor)), Path()) / name
