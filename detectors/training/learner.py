"""A detector with its optimiser, and one step of the two on all of `torchrun`'s processes."""

import logging
import math
import os
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from torch import Tensor, distributed

from detectors.config import Config
from detectors.data.content import seed_for
from detectors.models.checkpoints import TrainingState
from detectors.models.detector import Batch, Detector
from detectors.models.devices import choose_device
from detectors.training.examples import Example
from physaug_cuda import BatchPhysAug
from physaug_cuda.io import InputError

Item = TypeVar("Item")

# Its advice is to call a function of torch's, which a user of the command cannot do. The other line
# repeats a setting, between those of a study's progress.
logging.getLogger("lightning_fabric.utilities.rank_zero").addFilter(
    lambda record: not any(x in str(record.msg) for x in ("set_float32_matmul", "Mixed Precision"))
)


class Learner:
    def __init__(self, fabric: Fabric, config: Config, model: Detector, batcher: BatchPhysAug):
        self.model = model.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._fabric, self._config, self._batcher = fabric, config, batcher
        self.optimizer = make_optimizer(config, model, fabric.device)
        for parameter in model.backbone.unused:  # or the processes would wait for its gradient
            parameter.requires_grad_(False)
        self._wrapped, self._stepper = fabric.setup(model.train(), self.optimizer)

    def step(
        self, number: int, batches: list[list[Example]], rate: float, progress: float
    ) -> list[dict[str, float]]:
        """Returns each batch's terms, averaged over the processes."""
        fabric, own, terms = self._fabric, self._config.train, []
        for index, examples in enumerate(batches):
            seed = seed_for(self._config.seed, "step", number, index, fabric.global_rank)
            torch.manual_seed(seed)
            batch = collate(examples, self._batcher, fabric.device, progress)
            with fabric.no_backward_sync(self._wrapped, enabled=index < len(batches) - 1):
                terms.append(self._wrapped(batch))
                fabric.backward(terms[-1]["loss"] / len(batches))
        logged = self._average(terms)
        for row in logged:
            if not math.isfinite(row["loss"]):
                broken = ", ".join(name for name, x in row.items() if not math.isfinite(x))
                raise _diverged(number + 1, broken)
        if own.clip is not None:
            # In 16-mixed a gradient may overflow, and the scaler then skips the step.
            fabric.clip_gradients(
                self._wrapped, self._stepper, max_norm=own.clip, error_if_nonfinite=False
            )
        self.optimizer.param_groups[0]["lr"] = rate
        self._stepper.step()
        self._stepper.zero_grad()
        return logged

    def _average(self, terms: list[dict[str, Tensor]]) -> list[dict[str, float]]:
        table = torch.stack([torch.stack(list(row.values())) for row in terms]).detach()
        if self._fabric.world_size > 1:
            tables: Any = self._fabric.all_gather(table)
            table = tables.nanmean(0)
            loss = list(terms[0]).index("loss")
            table[:, loss] = tables[..., loss].mean(0)  # one process's NaN must stop them all
        return [dict(zip(terms[0], row, strict=True)) for row in table.tolist()]

    def share_statistics(self) -> None:
        """Gives every process the first one's batch norm, which is the one that is saved."""
        if self._fabric.world_size > 1:
            for buffer in self.model.buffers():
                distributed.broadcast(buffer, 0)

    def check_weights(self, step: int) -> None:
        if not torch.stack([x.isfinite().all() for x in self.model.state_dict().values()]).all():
            raise _diverged(step, "weights")

    def state(self, history: dict[str, Any], data: str, files: dict[str, str]) -> TrainingState:
        scaler = self._fabric.strategy.precision.state_dict()
        return TrainingState(self.optimizer.state_dict()["state"], scaler, history, data, files)

    def load_state(self, state: TrainingState) -> None:
        # The optimiser's own settings come from the config and this machine.
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state.optimizer})
        if state.scaler:
            self._fabric.strategy.precision.load_state_dict(state.scaler)


def collate(
    examples: list[Example], batcher: BatchPhysAug, device: torch.device, progress: float
) -> Batch:
    def move(tensor: Tensor) -> Tensor:
        return tensor.to(device, non_blocking=True)

    return Batch(
        batcher([move(x.image) for x in examples]),
        [(x.image.shape[1], x.image.shape[2]) for x in examples],
        [move(x.boxes) for x in examples],
        [move(x.labels) for x in examples],
        move(torch.tensor([x.domain for x in examples])),
        progress,
    )


def _diverged(step: int, what: str) -> InputError:
    return InputError(
        f"training diverged at step {step}: not finite: {what}. The last checkpoint is unharmed. "
        "In a new --out, try a lower train.rate, more train.warmup_steps or a train.clip."
    )


def make_optimizer(config: Config, model: Detector, device: torch.device) -> torch.optim.Optimizer:
    own, trained = config.train, [x for x in model.parameters() if x.requires_grad]
    if own.optimizer == "sgd":
        return torch.optim.SGD(trained, own.rate, own.momentum, weight_decay=own.weight_decay)
    kind = torch.optim.Adam if own.optimizer == "adam" else torch.optim.AdamW
    # On a GPU torch's default is already fast, and Fabric cannot clip for the fused form there.
    return kind(
        trained, own.rate, weight_decay=own.weight_decay, fused=device.type == "cpu" or None
    )


def launch(config: Config) -> Fabric:
    launched = distributed.is_torchelastic_launched()
    here, total = (
        int(os.environ[x]) if launched else 1 for x in ("LOCAL_WORLD_SIZE", "WORLD_SIZE")
    )
    if config.train.batch % total:
        raise InputError(
            f"train.batch is {config.train.batch}, which {total} processes cannot share"
        )
    kind = choose_device(config.machine.device).type
    if kind == "cuda":
        choose_device(f"cuda:{here - 1}")  # each process needs a GPU of its own
    fabric = Fabric(
        accelerator=kind,
        devices=here,
        num_nodes=total // here,
        strategy="ddp" if total > 1 else "auto",
        precision=config.machine.precision,
        # Fabric would otherwise take SLURM's tasks for processes of this run.
        plugins=TorchElasticEnvironment() if launched else LightningEnvironment(),
    )
    # Fabric casts a model's whole input to 16 bits, which cannot hold a box. Autocast is enough.
    fabric.strategy.precision.convert_input = lambda data: data  # type: ignore[method-assign]
    fabric.launch()
    return fabric


def interleave(fabric: Fabric, share: list[Item]) -> list[Item]:
    """The whole list, from each process's `whole[rank::world_size]`."""
    if fabric.world_size == 1:
        return share
    shares: list[Any] = [None] * fabric.world_size
    distributed.all_gather_object(shares, share)
    return [shares[i % len(shares)][i // len(shares)] for i in range(sum(map(len, shares)))]
