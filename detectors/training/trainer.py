"""The training loop: steps, validation and checkpoints, from wherever the last one left off.

No random state is saved. Every draw is seeded from the run's seed and its place in the schedule.
"""

from __future__ import annotations

import sys
import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from lightning_fabric import Fabric

from detectors.config.schema import Config
from detectors.data.coco import category_ids
from detectors.data.images import check_images
from detectors.data.loading import load_batches
from detectors.data.records import Dataset
from detectors.data.seeding import seed_for
from detectors.evaluation.metrics import score_detections
from detectors.files.text import write_json
from detectors.inference.predictor import Predictor
from detectors.models.build import new_detector, restore_detector
from detectors.models.checkpoint import save_checkpoint
from detectors.training import inputs, processes, run_folder
from detectors.training.examples import Example, Examples
from detectors.training.history import History
from detectors.training.learner import Learner, diverged
from detectors.training.logs import Logs
from detectors.training.schedule import Schedule
from physaug_cuda.io import InputError

METRICS_FORMAT = 1


def train(config: Config, out: str | Path) -> dict[str, Any]:
    """Trains into the folder `out`, or resumes the run there. Returns the last validation."""
    config, dataset = inputs.resolve(config)
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=[]))
        trainer = Trainer(processes.launch(config), config, dataset, Path(out))
        return trainer.run(stack)


class Trainer:
    def __init__(self, fabric: Fabric, config: Config, dataset: Dataset, folder: Path) -> None:
        self.fabric, self.config, self.dataset, self.folder = fabric, config, dataset, folder
        self.examples = Examples(config, dataset)
        self.held_back = dataset.split(str(config.eval.split))
        self.schedule = Schedule(config, self.examples.samples)
        self.data = inputs.fingerprint(dataset.classes, self.examples.files(), self.held_back)
        self.step, self.history, self.saved_at = 0, History(), time.monotonic()

    def run(self, stack: ExitStack) -> dict[str, Any]:
        fabric, saved, logs = self.fabric, None, None
        if fabric.is_global_zero:
            stack.enter_context(run_folder.lock(self.folder))
            saved = run_folder.resume_point(self.folder, self.config, self.data)
            print(inputs.describe(self.config, self.dataset), file=sys.stderr)
        if fabric.broadcast(self.data) != self.data:
            raise InputError(f"{self.dataset.root} differs from the first machine's copy")
        self._start(fabric.broadcast(saved))  # the machines need not share a disk
        del saved
        if fabric.is_global_zero:
            run_folder.begin(self.folder, self.config)
            logs = Logs(self.folder, self.history, self.step, self.schedule.steps)
            stack.enter_context(closing(logs))

        draws = self.schedule.batches(self.step, fabric.global_rank, fabric.world_size)
        batches = load_batches(self.examples, draws, fabric.device, self.config.machine.workers)
        stack.enter_context(closing(batches))
        while True:
            self._validate_and_save()
            if logs:
                logs.update(self.step)
            if self.step == self.schedule.steps:
                return self._finish()
            self.train_step(list(islice(batches, self.config.train.accumulate)))

    def _start(self, saved: dict[str, Any] | None) -> None:
        config, classes = self.config, self.dataset.classes
        if saved is None:
            torch.manual_seed(seed_for(config.seed, "start"))
            model = new_detector(config, classes, self.examples.box_sizes())
            every = [*self.examples.files(), *self.held_back]
            check_images(every[self.fabric.global_rank :: self.fabric.world_size])
        else:
            model = restore_detector(config, len(classes), saved["model"])
        self.learner = Learner(self.fabric, config, model, self.examples.augmentation.on_device)
        if saved is not None:
            self.learner.load_state(saved["training"])
            self.step, self.history = saved["step"], History(**saved["training"]["history"])

    def train_step(self, batches: list[list[Example]]) -> None:
        rate, progress = self.schedule.rate(self.step), self.schedule.progress(self.step)
        self.history.pending += self.learner.step(self.step, batches, rate, progress)
        self.step += 1
        if self.step % self.config.machine.log_steps == 0 or self.step == self.schedule.steps:
            self.history.close_row(**self._position(), rate=rate)

    def _position(self) -> dict[str, float]:
        return {"step": self.step, "epoch": self.step / self.schedule.epoch_steps}

    def _validate_and_save(self) -> None:
        """Repeating this after a kill at any point inside it gives the same files."""
        history, machine = self.history, self.config.machine
        if self.schedule.validates_after(self.step) and not history.validated_at(self.step):
            history.validations.append(self._position() | self._validate())
            self._save_last()
        elif self.step and time.monotonic() - self.saved_at >= machine.checkpoint_seconds:
            self._save_last()
        if history.validated_at(self.step) and self._best()["step"] == self.step:
            self._save(run_folder.BEST)

    def _validate(self) -> dict[str, Any]:
        fabric, model, classes = self.fabric, self.learner.model, self.dataset.classes
        self._check_weights()
        self.learner.share_statistics()
        ids, path = category_ids(self.dataset), self.folder / run_folder.LAST
        workers = self.config.machine.workers
        predictor = Predictor(model.eval(), self.config, classes, ids, path, workers)
        share = self.held_back[fabric.global_rank :: fabric.world_size]
        found = predictor.detect_samples(
            share, label="validating" if fabric.is_global_zero else None
        )
        model.train()
        return score_detections(self.held_back, processes.interleave(fabric, found), classes)

    def _check_weights(self) -> None:
        if not self.learner.is_finite():
            raise diverged(self.step, "weights")

    def _best(self) -> dict[str, Any]:
        return self.history.best(self.config.eval.metric)

    def _save_last(self) -> None:
        self._check_weights()
        state = self.learner.state() | {"history": vars(self.history), "data": self.data}
        self._save(run_folder.LAST, training=state)
        self.saved_at = time.monotonic()

    def _save(self, name: str, **more: Any) -> None:
        if self.fabric.is_global_zero:
            path, model = self.folder / name, self.learner.model
            save_checkpoint(path, self.config, self.dataset, model, step=self.step, **more)

    def _finish(self) -> dict[str, Any]:
        best, metric = self._best(), self.config.eval.metric
        metrics: dict[str, Any] = {
            "format_version": METRICS_FORMAT,
            "split": self.config.eval.split,
        }
        metrics |= self.history.validations[-1]
        metrics["best"] = {name: best[name] for name in ("step", "epoch", metric)}
        if self.fabric.is_global_zero:
            write_json(self.folder / run_folder.METRICS, metrics)
        self.fabric.barrier()  # so that any process may go on to read the run
        return metrics
