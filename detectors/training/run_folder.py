"""A run's folder: its logs and curves, and the checks that keep two runs apart."""

import sys
import time
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar
from tqdm import tqdm

from detectors.config import Config
from detectors.config.loading import HEADER, as_yaml, differences
from detectors.evaluation.metrics import TITLES, known_mean
from detectors.files.writing import write_csv, write_text
from detectors.models.checkpoints import Checkpoint, read_checkpoint
from detectors.report.figures import new_figure, save_figure
from physaug_cuda.io import PARTIAL, InputError

CONFIG, LAST, BEST, METRICS = "config.yaml", "last.pt", "best.pt", "metrics.json"
LOG, VALIDATION, CURVES, TENSORBOARD = "log.csv", "validation.csv", "curves.png", "tensorboard"

ELSEWHERE = "Give another folder as --out."

Row = dict[str, Any]
_SECONDS_BETWEEN = {"tables": 10, "curves": 120}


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


@dataclass
class History:
    rows: list[Row] = field(default_factory=list)  # each the mean of some steps
    pending: list[Row] = field(default_factory=list)  # the batches that are not in a row yet
    validations: list[Row] = field(default_factory=list)

    def close_row(self, **position: float) -> None:
        means = {name: known_mean(row[name] for row in self.pending) for name in self.pending[0]}
        self.rows.append(position | means)
        self.pending = []

    def validated_at(self, step: int) -> bool:
        return bool(self.validations) and self.validations[-1]["step"] == step

    def best(self, metric: str) -> Row:
        """The latest of equals."""
        return max(reversed(self.validations), key=lambda row: row[metric] or 0)


class Logs:
    def __init__(self, folder: Path, history: History, step: int, steps: int) -> None:
        self._folder, self._history = folder, history
        # What was logged after the last checkpoint is about to happen again.
        for events in (folder / TENSORBOARD).glob("events.out.tfevents.*"):
            events.unlink()
        # Not a SummaryWriter, whose thread dies on a full disk and leaves its caller waiting.
        (folder / TENSORBOARD).mkdir(exist_ok=True)
        self._board = EventsWriter(str(folder / TENSORBOARD / "events"))
        self._on_board = {"train": 0, "validation": 0}
        self._written = dict.fromkeys(_SECONDS_BETWEEN, time.monotonic())
        # In a batch job's log file, a line now and then is enough.
        interval = 0.2 if sys.stderr.isatty() else 30
        self._bar = tqdm(total=steps, initial=step, unit="step", mininterval=interval, smoothing=0)

    def update(self, step: int) -> None:
        history = self._history
        if history.rows:
            shown = [f"epoch {history.rows[-1]['epoch']:.1f}, loss {history.rows[-1]['loss']:.3f}"]
            shown += [f"AP50 {row['ap50'] or 0:.3f}" for row in history.validations[-1:]]
            self._bar.set_postfix_str(", ".join(shown), refresh=False)
        self._bar.update(step - self._bar.n)
        for name, write in (("tables", self._write_tables), ("curves", self._draw_curves)):
            if time.monotonic() - self._written[name] > _SECONDS_BETWEEN[name]:
                write()
                self._written[name] = time.monotonic()

    def close(self) -> None:
        self._bar.close()
        self._write_tables()
        self._board.close()
        self._draw_curves()

    def _write_tables(self) -> None:
        self._write_table(LOG, "train", self._history.rows)
        self._write_table(VALIDATION, "validation", self._history.validations)
        self._board.flush()

    def _write_table(self, file: str, group: str, rows: list[Row]) -> None:
        if names := [name for row in rows[:1] for name in row if name != "per_class"]:
            write_csv(self._folder / file, [names, *([row[x] for x in names] for row in rows)])
        for row, name in product(rows[self._on_board[group] :], names):
            if row[name] is not None and name != "step":
                value, now = scalar(f"{group}/{name}", row[name]), time.time()
                self._board.write_event(Event(wall_time=now, step=row["step"], summary=value))
        self._on_board[group] = len(rows)

    def _draw_curves(self) -> None:
        rows, validations = self._history.rows, self._history.validations
        if not rows:
            return
        figure = new_figure(12, 3.8)
        losses, scores, rates = figure.subplots(1, 3, sharex=True)
        for name in [x for x in rows[0] if x not in ("step", "epoch")]:
            axes = {"rate": rates, "domain_accuracy": scores}.get(name, losses)
            axes.plot([x["epoch"] for x in rows], [x[name] for x in rows], label=name, linewidth=1)
        for name in ("ap", "ap50", "voc07_ap50"):
            epochs, values = [x["epoch"] for x in validations], [x[name] for x in validations]
            scores.plot(epochs, values, ".-", label=f"validation {TITLES[name]}")
        losses.set(title="Loss, and its terms before weighting", xlabel="epoch")
        losses.set_yscale("log", nonpositive="mask")
        scores.set(title="Scores", xlabel="epoch", ylim=(0, 1))
        rates.set(title="Learning rate", xlabel="epoch")
        for axes in (losses, scores):
            axes.legend(fontsize="small", ncols=2)
        save_figure(figure, self._folder / CURVES)
