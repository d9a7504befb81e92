"""The training loop: steps, validation and checkpoints, from wherever the last one left off.

No random state is saved. Every draw is seeded from the run's seed and its place in the schedule.
"""

import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from lightning_fabric import Fabric

from detectors.config import Config
from detectors.config.loading import check_assigned
from detectors.data import content
from detectors.data.batches import load_batches
from detectors.data.coco import category_ids
from detectors.data.images import check_images
from detectors.data.records import Dataset, Sample
from detectors.evaluation.metrics import score_detections
from detectors.files.writing import locked, write_json
from detectors.inference.predictor import Predictor
from detectors.models import build
from detectors.models.checkpoints import Checkpoint, TrainingState, save_checkpoint
from detectors.training import inputs, run_folder
from detectors.training.examples import Example, Examples
from detectors.training.learner import Learner, interleave, launch
from detectors.training.run_folder import History, Logs
from detectors.training.schedule import Schedule
from physaug_cuda.io import InputError

METRICS_FORMAT = 1


def train(config: Config, out: str | Path) -> dict[str, Any]:
    """Trains into the folder `out`, or resumes the run there. Returns the last validation."""
    if not Path(out, run_folder.LAST).exists():
        check_assigned(config)
    return train_on(*inputs.resolve(config), Path(out))


def train_on(
    config: Config, dataset: Dataset, folder: Path, *, until_augmented: bool = False
) -> dict[str, Any]:
    """`config` is resolved. A run that stops where its augmentation would start returns nothing."""
    with torch.random.fork_rng(devices=[]), ExitStack() as stack:
        fabric, saved = launch(config), None
        if fabric.is_global_zero:
            stack.enter_context(locked(folder))
            saved = run_folder.resume_point(folder, config)
            inputs.describe(config, dataset)
        # The machines need not share a disk.
        trainer = Trainer(fabric, config, dataset, folder, fabric.broadcast(saved))
        del saved
        return trainer.run(stack, trainer.schedule.augmented.start if until_augmented else None)


class Trainer:
    def __init__(
        self, fabric: Fabric, config: Config, dataset: Dataset, out: Path, saved: Checkpoint | None
    ) -> None:
        self.fabric, self.config, self.dataset, self.folder = fabric, config, dataset, out
        self.examples = examples = Examples(config, dataset)
        self.held_back, self.ids = dataset.split(str(config.eval.split)), category_ids(dataset)
        self.schedule = Schedule(config, examples.samples)
        self.step, self.history, self.saved_at = 0, History(), time.monotonic()
        files = [*examples.files(), *self.held_back]
        self.data = content.digest(dataset.classes, content.samples_digest(files), examples.recipe)
        self.files = inputs.describe_files(config)
        if fabric.broadcast(self.data) != self.data:
            raise InputError(f"{dataset.root} differs from the first machine's copy")
        if saved is None:
            torch.manual_seed(content.seed_for(config.seed, "start"))
            model = build.new_detector(config, dataset.classes, examples.box_sizes())
            check_images(files[fabric.global_rank :: fabric.world_size])
        else:
            model = build.restore_detector(saved)
        self.batcher = examples.augmentation.batcher(model, config.input)
        self.learner = Learner(fabric, config, model, self.batcher)
        if saved and saved.training:
            self._check_data(saved, saved.training.data, files)
            for name, earlier in saved.training.files.items():
                if self.files.setdefault(name, earlier) != earlier:
                    raise InputError(
                        f"{name} has changed since the run in {out} began. {run_folder.ELSEWHERE} "
                        "To go on with that run, move the file away."
                    )
            self.learner.load_state(saved.training)
            self.step, self.history = saved.step, History(**saved.training.history)

    def _check_data(self, saved: Checkpoint, data: str, files: list[Sample]) -> None:
        if data == self.data or not self.fabric.is_global_zero:
            return
        last, advice = self.folder / run_folder.LAST, run_folder.ELSEWHERE
        if data != content.outline(self.dataset.classes, files):
            raise InputError(f"{self.folder} holds a run on other images or labels. {advice}")
        since = last.stat().st_mtime if saved.config.data == self.config.data else 0
        content.accept_outline(last, files, f"Give it as `weights` to a new run. {advice}", since)

    def run(self, stack: ExitStack, pause: int | None = None) -> dict[str, Any]:
        fabric, logs = self.fabric, None
        if fabric.is_global_zero:
            run_folder.begin(self.folder, self.config)
            logs = Logs(self.folder, self.history, self.step, self.schedule.steps)
            stack.enter_context(closing(logs))

        draws = self.schedule.batches(self.step, fabric.global_rank, fabric.world_size)
        batches = load_batches(self.examples, draws, fabric.device, self.config.machine.workers)
        stack.enter_context(closing(batches))
        while True:
            self._validate_and_save(is_due=self.step == pause)
            if logs:
                logs.update(self.step)
            if self.step == self.schedule.steps:
                return self._finish()
            if self.step == pause:
                return {}
            self.train_step(list(islice(batches, self.config.train.accumulate)))

    def train_step(self, batches: list[list[Example]]) -> None:
        rate, progress = self.schedule.rate(self.step), self.schedule.progress(self.step)
        if self.examples.augmentation.on_device:
            self.batcher.train(self.step in self.schedule.augmented)
        self.history.pending += self.learner.step(self.step, batches, rate, progress)
        self.step += 1
        if self.step % self.config.machine.log_steps == 0 or self.step == self.schedule.steps:
            self.history.close_row(**self._position(), rate=rate)

    def _position(self) -> dict[str, float]:
        return {"step": self.step, "epoch": self.step / self.schedule.epoch_steps}

    def _validate_and_save(self, is_due: bool = False) -> None:
        """Repeating this after a kill at any point inside it gives the same files."""
        history, step = self.history, self.step
        validates = self.schedule.validates_after(step) and not history.validated_at(step)
        is_due |= time.monotonic() - self.saved_at >= self.config.machine.checkpoint_seconds
        if validates or (is_due and step):
            self.learner.check_weights(step)
            if validates:
                history.validations.append(self._position() | self._validate())
            self._save(run_folder.LAST, self.learner.state(vars(history), self.data, self.files))
            self.saved_at = time.monotonic()
        if history.validated_at(step) and history.best(self.config.eval.metric)["step"] == step:
            self._save(run_folder.BEST)

    def _validate(self) -> dict[str, Any]:
        fabric, model, classes = self.fabric, self.learner.model, self.dataset.classes
        self.learner.share_statistics()
        path, workers = self.folder / run_folder.LAST, self.config.machine.workers
        predictor = Predictor(model.eval(), self.config, classes, self.ids, path, workers)
        share = self.held_back[fabric.global_rank :: fabric.world_size]
        found = predictor.detect_samples(share, "validating" if fabric.is_global_zero else "")
        model.train()
        return score_detections(self.held_back, interleave(fabric, found), classes)

    def _save(self, name: str, training: TrainingState | None = None) -> None:
        if self.fabric.is_global_zero:
            model = self.learner.model
            detector = self.dataset.classes, self.ids, model.state_dict(), model.backbone.norm_eps
            checkpoint = Checkpoint(self.config, *detector, self.step, training)
            save_checkpoint(self.folder / name, checkpoint)

    def _finish(self) -> dict[str, Any]:
        own = self.config.eval
        best = self.history.best(own.metric)
        metrics = {
            "format_version": METRICS_FORMAT,
            "split": own.split,
            **self.history.validations[-1],
            "best": {name: best[name] for name in ("step", "epoch", own.metric)},
            "problems": self.dataset.problem_summary(),
        }
        if self.fabric.is_global_zero:
            write_json(self.folder / run_folder.METRICS, metrics)
        self.fabric.barrier()  # so that any process may go on to read the run
        return metrics
