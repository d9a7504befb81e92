"""A run's folder, and the checks that keep one run from overwriting another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from detectors.config.loading import as_yaml, config_from, differences
from detectors.config.schema import Config
from detectors.files.text import write_text
from detectors.models.checkpoint import read_checkpoint
from physaug_cuda.io import PARTIAL, InputError

CONFIG, LAST, BEST, METRICS = "config.yaml", "last.pt", "best.pt", "metrics.json"
LOG, VALIDATION, CURVES, TENSORBOARD = "log.csv", "validation.csv", "curves.png", "tensorboard"

_HEADER = "# A run of physaug-detect. Its checkpoints hold the same settings.\n"
_ELSEWHERE = "Give another folder as --out."


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. {_ELSEWHERE}")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with held:
        yield


def resume_point(folder: Path, config: Config, data: str) -> dict[str, Any] | None:
    """The checkpoint to go on from, or None if the folder is free. `data` is its fingerprint."""
    if not (folder / LAST).exists():
        _check_free(folder)
        return None
    saved = read_checkpoint(folder / LAST)
    if "training" not in saved:
        raise InputError(f"{folder / LAST} holds a detector, but no run to resume. {_ELSEWHERE}")
    if changes := differences(config_from(saved["config"]), config):
        raise InputError(f"{folder} holds another run: its {'; '.join(changes[:4])}. {_ELSEWHERE}")
    if saved["training"]["data"] != data:
        raise InputError(f"{folder} holds a run on other images or labels. {_ELSEWHERE}")
    return saved


def _check_free(folder: Path) -> None:
    """A start that never reached a checkpoint has nothing to lose."""
    config = folder / CONFIG
    is_ours = config.is_file() and config.read_bytes().startswith(_HEADER.encode())
    for name in (
        BEST,
        METRICS,
        *(() if is_ours else (CONFIG, LOG, VALIDATION, CURVES, TENSORBOARD)),
    ):
        if (folder / name).exists():
            raise InputError(f"{folder} has a {name}, and no {LAST} to resume from. {_ELSEWHERE}")


def begin(folder: Path, config: Config) -> None:
    for left_by_a_kill in folder.glob(f"{PARTIAL}*"):
        left_by_a_kill.unlink()
    write_text(folder / CONFIG, _HEADER + as_yaml(config))
