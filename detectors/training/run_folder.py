"""A run's folder, and the checks that keep one run from overwriting another."""

from pathlib import Path

from detectors.config import Config
from detectors.config.loading import HEADER, as_yaml, differences
from detectors.files.writing import write_text
from detectors.models.checkpoint import Checkpoint, read_checkpoint
from physaug_cuda.io import PARTIAL, InputError

CONFIG, LAST, BEST, METRICS = "config.yaml", "last.pt", "best.pt", "metrics.json"
LOG, VALIDATION, CURVES, TENSORBOARD = "log.csv", "validation.csv", "curves.png", "tensorboard"

ELSEWHERE = "Give another folder as --out."


def resume_point(folder: Path, config: Config) -> Checkpoint | None:
    """The checkpoint to go on from, or None if the folder is free."""
    if (folder / LAST).exists():
        saved = read_checkpoint(folder / LAST)
        if saved.training is None:
            raise InputError(f"{folder / LAST} holds a detector, but no run to resume. {ELSEWHERE}")
        if changes := differences(saved.config, config)[:4]:
            raise InputError(f"{folder} holds another run: its {'; '.join(changes)}. {ELSEWHERE}")
        return saved
    # A start that never reached a checkpoint has nothing to lose.
    is_ours = (path := folder / CONFIG).is_file() and path.read_bytes().startswith(HEADER.encode())
    begun = () if is_ours else (CONFIG, LOG, VALIDATION, CURVES, TENSORBOARD)
    for name in (BEST, METRICS, *begun):
        if (folder / name).exists():
            raise InputError(f"{folder} has a {name}, and no {LAST} to resume from. {ELSEWHERE}")
    return None


def begin(folder: Path, config: Config) -> None:
    for left_by_a_kill in folder.glob(f"{PARTIAL}*"):
        left_by_a_kill.unlink()
    write_text(folder / CONFIG, as_yaml(config))
