"""Starts Lightning Fabric on the processes that `torchrun` made, or on this one alone."""

import logging
import os
from typing import Any, TypeVar

from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from torch import distributed

from detectors.config import Config
from detectors.models.devices import choose_device
from physaug_cuda.io import InputError

Item = TypeVar("Item")

# Its advice is to call a function of torch's, which a user of the command cannot do.
logging.getLogger("lightning_fabric.utilities.rank_zero").addFilter(
    lambda record: "set_float32_matmul_precision" not in str(record.msg)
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
