"""Loads batches in worker processes, and keeps a bad file's message to its one line."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from physaug_cuda.io import InputError, usable_cores

GPU_WORKERS = 4

Key = TypeVar("Key")
Item = TypeVar("Item")


def load_batches(
    load: Callable[[Key], Item],
    batches: Iterable[list[Key]],
    device: torch.device,
    workers: int | None,
) -> Generator[list[Item], None, None]:
    if workers is None:  # on a CPU the model's threads already fill the cores
        workers = min(GPU_WORKERS, usable_cores()) if device.type == "cuda" else 0
    loader: Iterable[list[Any]] = DataLoader(
        _Items(load),
        batch_sampler=batches,
        collate_fn=list,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or making it would draw from the caller's
    )
    for items in loader:
        for item in items:
            if isinstance(item, InputError):
                raise item
        yield items


class _Items(Dataset[Any], Generic[Key, Item]):
    def __init__(self, load: Callable[[Key], Item]) -> None:
        self.load = load

    def __getitem__(self, key: Key) -> Item | InputError:
        try:
            return self.load(key)
        except InputError as error:  # raised here, torch would paste a traceback into it
            return error
