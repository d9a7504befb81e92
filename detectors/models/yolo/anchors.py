"""The nine anchor shapes, where each prediction sits, and which of them learn a box."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

STRIDES = (8, 16, 32)
PER_SCALE = 3
COUNT = len(STRIDES) * PER_SCALE
COCO = (
    *((10, 13), (16, 30), (33, 23)),
    *((30, 61), (62, 45), (59, 119)),
    *((116, 90), (156, 198), (373, 326)),
)

_LARGEST_LOG_SCALE = 10.0  # far past any image, and keeps exp() finite


def shape_iou(sizes: Tensor, anchors: Tensor) -> Tensor:
    """[n, k]: the overlap of [n, 2] and [k, 2] widths and heights about one centre."""
    shared = torch.minimum(sizes[:, None], anchors).prod(2)
    return shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared)


def by_area(anchors: Tensor) -> Tensor:
    return anchors[anchors.prod(1).argsort(stable=True)]


def fit_anchors(sizes: Tensor, rounds: int = 50) -> Tensor:
    """k-means under the IoU, started from quantiles of the area so that it draws nothing."""
    sizes = by_area(sizes.double())
    anchors = sizes[((torch.arange(COUNT) + 0.5) * len(sizes) / COUNT).long()]
    for _ in range(rounds):
        nearest = shape_iou(sizes, anchors).argmax(1)[:, None].expand(-1, 2)
        anchors = anchors.log().scatter_reduce(0, nearest, sizes.log(), "mean", include_self=False)
        anchors = anchors.exp()
    return by_area(anchors).float()


@dataclass(frozen=True)
class Grid:
    """An image's predictions in one row: by scale, then row, then column, then anchor."""

    anchors: Tensor  # [9, 2], in pixels
    height: int  # of the padded input, a multiple of 32
    width: int

    @property
    def per_scale(self) -> list[int]:
        return [(self.height // s) * (self.width // s) * PER_SCALE for s in STRIDES]

    def locate(self, centres: Tensor) -> tuple[Tensor, Tensor]:
        """For [n, 2] points: each anchor's place in the row [n, 9], and the offset [n, 9, 2]."""
        places, offsets, start = [], [], 0
        for stride, count in zip(STRIDES, self.per_scale, strict=True):
            columns, rows = self.width // stride, self.height // stride
            x, y = (centres / stride).long().unbind(1)
            x, y = x.clamp(0, columns - 1), y.clamp(0, rows - 1)
            places.append(start + (y * columns + x) * PER_SCALE)
            offsets.append(centres / stride - torch.stack([x, y], 1))
            start += count
        within = torch.arange(COUNT, device=centres.device) % PER_SCALE
        return (
            torch.stack(places, 1).repeat_interleave(PER_SCALE, 1) + within,
            torch.stack(offsets, 1).repeat_interleave(PER_SCALE, 1),
        )

    def decode(self, raw: Tensor) -> Tensor:
        """[N, P, 4] corners in pixels, from [N, P, 4] outputs."""
        boxes = []
        scales = raw.split(self.per_scale, 1), STRIDES, self.anchors.split(PER_SCALE)
        for part, stride, anchors in zip(*scales, strict=True):
            rows, columns = self.height // stride, self.width // stride
            part = part.unflatten(1, (rows, columns, PER_SCALE))
            ys, xs = (torch.arange(n, device=raw.device) for n in (rows, columns))
            cells = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1)[:, :, None]
            centre = (part[..., :2].sigmoid() + cells) * stride
            half = part[..., 2:].clamp(max=_LARGEST_LOG_SCALE).exp() * anchors / 2
            boxes.append(torch.cat([centre - half, centre + half], -1).flatten(1, 3))
        return torch.cat(boxes, 1)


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
