"""Gives each box to the predictions that should learn it, for a whole batch at once."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from detectors.models.yolo.anchors import COUNT, Grid, shape_iou


class Targets(NamedTuple):
    """For the batch's M boxes and the 9 anchors in each one's cell."""

    images: Tensor  # [M]
    labels: Tensor  # [M]
    places: Tensor  # [M, 9], in the image's row of predictions
    boxes: Tensor  # [M, 9, 4]: the centre within the cell, and log(size / anchor)
    learns: Tensor  # [M, 9], bool. No prediction learns two boxes.
    background: Tensor  # [N, P], bool


def assign(
    boxes: list[Tensor], labels: list[Tensor], grid: Grid, close_iou: float, close_learn: bool
) -> Targets:
    """Every shape depends on the count of boxes alone, so a GPU is never waited for."""
    corners, row = torch.cat(boxes), sum(grid.per_scale)
    images = torch.cat([torch.full_like(x, index) for index, x in enumerate(labels)])
    sizes = corners[:, 2:] - corners[:, :2]
    places, offsets = grid.locate(corners[:, :2] + sizes / 2)
    overlap = shape_iou(sizes, grid.anchors)
    best = F.one_hot(overlap.argmax(1), COUNT).bool()
    close = best | (overlap > close_iou)
    wants = close if close_learn else best

    # Where boxes meet in a cell, a box's best anchor beats another's close one, then the overlap.
    slots = (images[:, None] * row + places).flatten()
    rank = (overlap + best).flatten().argsort(stable=True).argsort() + 1
    nobody = slots.new_zeros(len(boxes) * row)
    winner = nobody.scatter_reduce(0, slots, rank * wants.flatten(), "amax")
    near_a_box = nobody.scatter_reduce(0, slots, close.flatten().long(), "amax")
    return Targets(
        images,
        torch.cat(labels),
        places,
        torch.cat([offsets, (sizes[:, None] / grid.anchors).log()], 2),
        learns=(winner[slots] == rank).view_as(places),
        background=(near_a_box == 0).view(len(boxes), row),
    )
