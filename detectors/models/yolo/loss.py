"""YOLOv3's four loss terms, and the IRM penalty on them.

The penalty multiplies a term's predictions by r and squares the term's derivative at r = 1. That
derivative is 2(p − t)·p for a squared error, and (sigmoid(z) − t)·z for a cross entropy.
"""

from collections.abc import Callable

import torch
from torch import Tensor, distributed
from torch.nn import functional as F

from detectors.models.yolo.anchors import PER_SCALE, STRIDES, Targets

NAMES = ("class", "coord", "object", "no_object")

Measure = Callable[[Tensor, Tensor], Tensor]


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
