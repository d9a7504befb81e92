"""A one-stage detector without anchors, which learns small objects in few steps.

Like CenterNet it predicts on one fine map. As in TOOD, the cells that already do best on a box
learn it, and as in Generalized Focal Loss their score learns how good they are.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import ops

from detectors.config import Config
from detectors.models.backbones import TimmBackbone
from detectors.models.detector import Batch
from detectors.models.one_stage import OneStage

_PRIOR = 0.01  # every score at the start, which spares the first steps a flood of background
_HALF_SIDE = 8  # of every box at the start
_NEAREST, _CHOSEN = 48, 10  # cells that may learn a box, and that do


class AnchorFree(OneStage):
    class_layers = ("output.",)

    def __init__(self, config: Config, classes: int, *, load: bool) -> None:
        super().__init__()
        own, self.test, block = config.anchor_free, config.eval, ops.Conv2dNormActivation
        strides = [x for x in (4, 8, 16, 32) if own.first_stride <= x <= own.last_stride]
        self.backbone = TimmBackbone(config.backbone, strides, load=load)
        widths = [own.channels // 2 if x == 4 else own.channels for x in strides]
        sides = zip(self.backbone.channels, widths, strict=True)
        self.lateral = nn.ModuleList(block(x, y, 1, activation_layer=None) for x, y in sides)
        self.mix = nn.ModuleList(block(x, x, 3) for x in widths)
        self.down = nn.ModuleList(nn.Conv2d(x, y, 1) for y, x in pairwise(widths))
        self.output = nn.Conv2d(widths[0], 4 + classes, 3, padding=1)
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([0.0] * 4 + [math.log(_PRIOR)] * classes))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        cells, boxes, logits = self._predict(batch.images)
        wanted, learning = torch.zeros_like(logits), []
        for at, (truth, labels) in enumerate(zip(batch.boxes, batch.labels, strict=True)):
            found = boxes[at].detach(), logits[at].detach().sigmoid()
            own, owners, weights, ious = assign(
                cells, self.backbone.strides[0], *found, truth, labels
            )
            wanted[at, own, labels[owners]] = weights * ious.sqrt()
            learning.append((boxes[at, own], truth[owners], weights))
        boxes, truth, weights = map(torch.cat, zip(*learning, strict=True))
        count, focus = weights.sum().clamp(min=1), (logits.sigmoid() - wanted).square()
        entropy = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        terms = {
            "class": (entropy * focus).sum() / count,
            "box": (ops.generalized_box_iou_loss(boxes, truth) * weights).sum() / count,
        }
        return {"loss": 2 * (terms["class"] + terms["box"]), **terms}

    def candidates(self, images: Tensor) -> tuple[Tensor, Tensor]:
        _, boxes, logits = self._predict(images)
        return boxes, logits.sigmoid()

    def _predict(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cells' centres [P, 2], their boxes [N, P, 4] and their logits [N, P, classes]."""
        *finer, coarsest = self.backbone(images)
        features = self.mix[-1](self.lateral[-1](coarsest))
        for level in reversed(range(len(finer))):
            coarser = F.interpolate(self.down[level](features), scale_factor=2.0)
            features = self.mix[level](self.lateral[level](finer[level]) + coarser)
        raw, stride = self.output(features).permute(0, 2, 3, 1).float(), self.backbone.strides[0]
        rows, columns = (torch.arange(x, device=raw.device) for x in raw.shape[1:3])
        places = torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], 2)
        cells, raw = (places.flatten(0, 1) + 0.5) * stride, raw.flatten(1, 2)
        halves = _HALF_SIDE * raw[..., 2:4].clamp(max=7).exp()
        centres = cells + raw[..., :2] * halves.detach().clamp(min=stride)
        return cells, torch.cat([centres - halves, centres + halves], 2), raw[..., 4:]


def assign(
    cells: Tensor, stride: int, boxes: Tensor, scores: Tensor, truth: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The cells of one image that learn, each one's box and weight, and that box's best IoU.

    A box's best cell has the weight 1, and a cell goes to the box that gives it most. Even a box
    that holds no cell's centre has some.
    """
    if not len(truth):
        return labels, labels, truth[:, 0], truth[:, 0]
    centres, halves = (truth[:, :2] + truth[:, 2:]) / 2, (truth[:, 2:] - truth[:, :2]) / 2
    distances = ((cells - centres[:, None]) / halves.clamp(min=stride)[:, None]).square().sum(2)
    near, places = distances.topk(min(_NEAREST, len(cells)), largest=False)
    ious = ops.box_iou(truth, boxes).gather(1, places)
    merit = scores[places, labels[:, None]].sqrt() * (ious + 0.02) ** 3
    merit, chosen = (merit * (-2 * near).exp() * (near < 1.5)).topk(_CHOSEN)
    merit /= merit[:, :1].clamp(min=1e-30)
    weights, owners = torch.zeros_like(distances).scatter(1, places.gather(1, chosen), merit).max(0)
    own = (weights > 0.02).nonzero()[:, 0]
    return own, owners[own], weights[own], ious.gather(1, chosen).amax(1)[owners[own]]
