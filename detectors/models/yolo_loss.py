"""What YOLOv3 learns: its anchors, which of them learn a box, its loss terms and the IRM penalty.

The penalty multiplies a term's predictions by r and squares the term's derivative at r = 1. That
derivative is 2(p − t)·p for a squared error, and (sigmoid(z) − t)·z for a cross entropy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, distributed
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

NAMES = ("class", "coord", "object", "no_object")

Measure = Callable[[Tensor, Tensor], Tensor]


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


class Terms:
    """A batch's predictions [N, P, 5 + classes], paired with what they should be."""

    def __init__(self, raw: Tensor, targets: Targets, per_scale: list[int]) -> None:
        self._targets, self._per_scale = targets, per_scale
        chosen = raw[targets.images[:, None], targets.places]
        self._boxes = torch.cat([chosen[..., :2].sigmoid(), chosen[..., 2:4]], 2)
        self._objects, self._classes = chosen[..., 4], chosen[..., 5:]
        self._is_class = F.one_hot(targets.labels, raw.shape[2] - 5)[:, None].to(raw.dtype)
        self._all_objects = raw[..., 4]
        self._in_image = F.one_hot(targets.images, len(raw)).to(raw.dtype)
        one = raw.new_ones(())
        self._counts = self._sums(one, one, one, one)

    def losses(self) -> Tensor:
        """[4], in the order of `NAMES`: the mean at each scale, summed over the scales."""
        sums = self._measure(lambda p, t: (p - t).square(), _cross_entropy)
        return (sums.sum(0) / self._counts.sum(0).clamp(min=1)).sum(0)

    def irm_penalty(self, groups: Tensor) -> Tensor:
        """The twelve squared derivatives, summed, and averaged over the groups that have images.

        `groups` is [G, N], and is 1 where an image belongs to a group.
        """
        slopes = self._measure(lambda p, t: 2 * (p - t) * p, lambda z, t: (z.sigmoid() - t) * z)
        each = torch.stack([groups @ x.flatten(1) for x in (slopes, self._counts)])
        slopes, counts = _sum_over_processes(each)
        return (slopes / counts.clamp(min=1)).square().sum() / counts.any(1).sum().clamp(min=1)

    def _measure(self, of_boxes: Measure, of_scores: Measure) -> Tensor:
        zero = self._objects.new_zeros(())
        return self._sums(
            of_scores(self._classes, self._is_class).mean(2),
            of_boxes(self._boxes, self._targets.boxes).sum(2),
            of_scores(self._objects, zero + 1),
            of_scores(self._all_objects, zero),
        )

    def _sums(self, classes: Tensor, boxes: Tensor, objects: Tensor, background: Tensor) -> Tensor:
        """[N, scale, term], from three terms that broadcast to [M, 9] and one to [N, P]."""
        matched = torch.stack([x * self._targets.learns for x in (classes, boxes, objects)], 2)
        by_scale = matched.unflatten(1, (len(STRIDES), PER_SCALE)).sum(2)
        by_image = torch.einsum("mn,mst->nst", self._in_image, by_scale)
        scales = (background * self._targets.background).split(self._per_scale, 1)
        return torch.cat([by_image, torch.stack([x.sum(1) for x in scales], 1)[..., None]], 2)


def _sum_over_processes(own: Tensor) -> Tensor:
    """The square of a mean is not the mean of squares, so the penalty needs the whole batch."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return own
    total = own.detach().clone()
    distributed.all_reduce(total)
    # Each process carries the gradient of its own share, and DDP then divides by their number.
    return total + distributed.get_world_size() * (own - own.detach())


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, wanted.expand_as(logits), reduction="none")
