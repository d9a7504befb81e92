"""A run's checkpoint, and its file."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, StrictInt, StrictStr

from detectors.config.loading import CheckedConfig, as_plain
from detectors.files.validation import from_file
from detectors.models.weights import (
    read_plain,
    tensors_in,
)
from physaug_cuda.io import InputError, atomically

FORMAT = 2  # 1 has no `norm_eps`, and only an outline of the data
_FORMAT_KEY = "physaug_detector"


@dataclass
class TrainingState:
    optimizer: dict[Any, Any]
    scaler: dict[Any, Any]
    history: dict[Any, Any]
    data: str  # the digest of the images and labels
    files: dict[str, str] = field(default_factory=dict)  # those of the weights that it began with


@dataclass
class Checkpoint:
    config: CheckedConfig
    classes: Annotated[list[StrictStr], Field(min_length=1)]
    category_ids: list[StrictInt]
    model: dict[Any, Any]
    norm_eps: Annotated[float, Field(gt=0, lt=1)] | None = None
    step: int = 0
    training: TrainingState | None = None

    def __post_init__(self) -> None:
        if len(self.classes) != len(self.category_ids):
            raise ValueError("its classes need a name and an id each")


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    contents = vars(checkpoint) | {"config": as_plain(checkpoint.config), _FORMAT_KEY: FORMAT}
    if training := contents.pop("training"):
        contents["training"] = vars(training)
    torch.save(contents, buffer := io.BytesIO())  # its own writer crashes on a full disk
    with atomically(path, durable=True) as partial:
        partial.write_bytes(buffer.getbuffer())


def read_checkpoint(path: Path) -> Checkpoint:
    saved = from_file(Checkpoint, read_plain(path), path, _FORMAT_KEY, FORMAT)
    tensors_in(saved.model, path)
    return saved


def find_checkpoint(run: str | Path, name: str = "last") -> Path:
    """`run` is a run's folder, or a checkpoint itself."""
    run, name = Path(run), name.removesuffix(".pt")
    if run.is_file():
        if name not in ("last", run.stem):
            raise InputError(f"{run} is a checkpoint itself. Give its folder to choose {name}.")
        return run
    if not run.is_dir():
        raise InputError(f"there is no run {run}")
    if not (path := run / f"{name}.pt").is_file():
        found = ", ".join(sorted(x.stem for x in run.glob("[!.]*.pt"))) or "none"
        raise InputError(f"{run} has no checkpoint {path.name}. Its checkpoints: {found}")
    return path
