"""`python -m benchmarks.training`: what the trainer, PhysAug and DG-YOLO's terms add to a step.

The real trainer and several bare loops take turns, one step each on the same images, so that all
see the same machine. Loading counts, and is done in this process.
"""

from __future__ import annotations

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch

from benchmarks.memory import keep_freed_memory
from detectors import Config, load_config
from detectors.data.records import Dataset
from detectors.models.build import new_detector
from detectors.training import inputs
from detectors.training.examples import Example, Examples
from detectors.training.learner import collate, launch, make_optimizer
from detectors.training.schedule import Schedule
from detectors.training.trainer import Trainer

_BARE, _TRAINER = "bare loop", "the trainer"
_WARM_UP = 5
_BASE = {
    "augmentation": "none",
    "yolo.dim": False,
    "yolo.irm": False,
    "train.accumulate": 1,
    "eval.every": 10**6,
    "machine.workers": 0,
    "machine.checkpoint_seconds": 30,  # so that a short run holds one
}
_ARMS: dict[str, dict[str, Any]] = {
    _BARE: {},
    "the same again": {},  # shows the noise
    "PhysAug in the loader": {"augmentation": "physaug"},
    "PhysAug on the device": {"augmentation": "physaug", "physaug.where": "device"},
}
_DG_YOLO = {"DIM and IRM": {"yolo.dim": True, "yolo.irm": True}}


class Stopwatch:
    """Times each step of one loop, and the part from its forward pass to its optimiser's step."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.started, self._entered, self._inside = device, 0.0, 0.0, 0.0
        self.steps: list[float] = []
        self.outside: list[float] = []

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def watch(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        def enter(*_: Any) -> None:
            self._entered = self.now()

        def leave(*_: Any) -> None:
            self._inside = self.now() - self._entered

        model.register_forward_pre_hook(enter)
        optimizer.register_step_post_hook(leave)

    def stop(self) -> None:
        self.steps.append(self.now() - self.started)
        self.outside.append(self.steps[-1] - self._inside)


def bare_loop(config: Config, dataset: Dataset, watch: Stopwatch) -> Iterator[None]:
    examples, device = Examples(config, dataset), watch.device
    schedule = Schedule(config, examples.samples)
    model = new_detector(config, dataset.classes, examples.box_sizes()).train()
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = make_optimizer(config, model, device)
    batcher = examples.augmentation.batcher(model, config.input)
    watch.watch(model, optimizer)
    half = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.half}.get(str(config.machine.precision))
    for step, draws in enumerate(schedule.batches()):
        watch.started = watch.now()
        batch = collate([examples(x) for x in draws], batcher, device, 0.5)
        with torch.autocast(device.type, half, enabled=half is not None):
            loss = model(batch)["loss"]
        loss.backward()
        if config.train.clip:
            torch.nn.utils.clip_grad_norm_(model.parameters(), config.train.clip)
        optimizer.param_groups[0]["lr"] = schedule.rate(step)
        optimizer.step()
        optimizer.zero_grad()
        watch.stop()
        yield


class _TakingTurns(Trainer):
    """All the time between two turns is the trainer's: logs and checkpoints too."""

    loops: list[Iterator[None]]
    watch: Stopwatch

    def train_step(self, batches: list[list[Example]]) -> None:
        if self.step == 0:
            self.watch.watch(self.learner.model, self.learner.optimizer)
        super().train_step(batches)
        self.watch.stop()
        paused = self.watch.now()
        for loop in random.Random(self.step).sample(self.loops, len(self.loops)):
            next(loop)
        self.watch.started = self.watch.now()
        self.saved_at += self.watch.started - paused


def measure(name: str, data: str, steps: int) -> dict[str, Stopwatch]:
    base = _BASE | {"data": data, "train.max_steps": _WARM_UP + steps}
    config, dataset = inputs.resolve(load_config(name, base))
    arms = _ARMS | (_DG_YOLO if config.water.train and config.model == "yolo" else {})
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trainer = _TakingTurns(launch(config), config, dataset, folder, None)
        watches = {arm: Stopwatch(trainer.fabric.device) for arm in (*arms, _TRAINER)}
        trainer.watch = watches[_TRAINER]
        trainer.loops = [
            bare_loop(load_config(name, base | arms[arm]), dataset, watches[arm]) for arm in arms
        ]
        trainer.run(stack)
    for watch in watches.values():
        del watch.steps[:_WARM_UP], watch.outside[:_WARM_UP]
    return watches


def _extra(times: list[float], bare: list[float], step: float) -> str:
    shares = [(x - y) / step for x, y in zip(times, bare, strict=True)]
    return f"{fmean(shares):+.1%} ± {stdev(shares) / len(shares) ** 0.5:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=60)
    options = parser.parse_args()
    keep_freed_memory()  # or each loop would pay for the pages that the one before gave back
    watches = measure(options.config, options.data, options.steps)
    bare = watches.pop(_BARE)
    step = fmean(bare.steps)
    print(f"Added to the bare loop's step of {1e3 * step:.0f} ms, ± the standard error:\n")
    print("| Loop | Whole step | Outside the model |\n|---|---|---|")
    for arm, x in watches.items():
        whole, outside = _extra(x.steps, bare.steps, step), _extra(x.outside, bare.outside, step)
        print(f"| {arm} | {whole} | {outside} |")


if __name__ == "__main__":
    main()
