"""Lends PhysAug's handling of samples to any other transform of pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from physaug_cuda import _fused
from physaug_cuda._inputs import dlpack
from physaug_cuda._inputs.containers import frames_per_draw, unwrap
from physaug_cuda._inputs.rule import change_images
from physaug_cuda._inputs.tensors import as_batch, colour_count, shaped_like

Draw = TypeVar("Draw")


def map_images(
    draw: Callable[[], Draw],
    apply: Callable[[Tensor, Draw], Tensor],
    *inputs: Any,
    alpha: bool = True,
) -> Any:
    """Changes what `PhysAug(alpha=alpha)(*inputs)` would, with your functions in its place.

    `draw()` is called once for each image, clip or set of views of one scene. `apply(colours,
    drawn)` gets each frame as a [C, H, W] tensor without alpha, which it must not write to, and
    returns one of that shape and dtype.
    """

    def change_views(views: list[Any]) -> list[Any]:
        draws: dict[int, list[Draw]] = {}  # by the size of the batch
        return [change(view, draws) for view in views]

    def change(image: Any, draws: dict[int, list[Draw]]) -> Any:
        if dlpack.is_foreign(image):
            return dlpack.apply(lambda x: change(x, draws), image, uses_tensors=True)
        tensor, rewrap = unwrap(image)
        batch, frames = as_batch(tensor), frames_per_draw(image, tensor)
        count, colours = len(batch) // frames, colour_count(batch.shape[1], alpha)
        _fused.check_values(batch)
        if count not in draws:
            draws[count] = [draw() for _ in range(count)]
        out = torch.empty_like(batch)
        out[:, colours:] = batch[:, colours:]
        for index, frame in enumerate(batch[:, :colours]):
            out[index, :colours] = apply(frame, draws[count][index // frames])
        return rewrap(shaped_like(out, tensor))

    return change_images(inputs, change_views)
