"""Loads batches in worker processes, and passes on their errors as they are."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.utils import data

from physaug_cuda.io import InputError, usable_cores

GPU_WORKERS = 4

Item = TypeVar("Item")


def load_batches(
    load: Callable[[Any], Item], batches: Iterable[list], device: torch.device, workers: int | None
) -> Generator[list[Item], None, None]:
    if workers is None:  # on a CPU the model's threads already fill the cores
        workers = min(GPU_WORKERS, usable_cores()) if device.type == "cuda" else 0
    for items in data.DataLoader(
        _Items(load),
        batch_sampler=batches,
        collate_fn=list,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or making it would draw from the caller's
    ):
        for item in items:
            if isinstance(item, InputError | OSError):
                raise item
        yield items


@dataclass
class _Items(data.Dataset[Any]):
    load: Callable[[Any], Any]

    def __getitem__(self, key: Any) -> Any:
        try:
            return self.load(key)
        except (InputError, OSError) as error:  # raised here, torch would paste a traceback into it
            return error
