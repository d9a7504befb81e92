"""YOLOv3, and the domain classifier and IRM penalty that make it DG-YOLO."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import ops

from detectors.config import Config
from detectors.models.backbones import TimmBackbone
from detectors.models.detector import Batch
from detectors.models.one_stage import OneStage
from detectors.models.weights import DARKNET_SLOPE
from detectors.models.yolo_loss import COCO, NAMES, PER_SCALE, STRIDES, Grid, Terms, assign, by_area

_OBJECT_PRIOR = 0.01

DOMAINS = 7
_DOMAIN_WIDTH = 64

_leaky = partial(nn.LeakyReLU, DARKNET_SLOPE)
_convolution = partial(ops.Conv2dNormActivation, activation_layer=_leaky)


class Yolo(OneStage):
    class_layers = tuple(f"heads.{level}.output." for level in range(len(STRIDES)))
    anchors: Tensor

    def __init__(self, config: Config, classes: int, *, load: bool) -> None:
        super().__init__()
        self.own, self.test = config.yolo, config.eval
        self.backbone = TimmBackbone(config.backbone, STRIDES, load=load)
        self.heads = Heads(self.backbone.channels, self.own.width, classes)
        shapes = COCO if isinstance(self.own.anchors, str) else self.own.anchors
        self.register_buffer("anchors", by_area(torch.tensor(shapes, dtype=torch.float32)))
        self._domain_level = STRIDES.index(self.own.dim_stride)
        channels = self.backbone.channels[self._domain_level]
        self.domain_classifier = DomainClassifier(channels) if self.own.dim else None

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        own, maps = self.own, self.backbone(batch.images)
        raw = self.heads(maps)
        with torch.autocast(raw.device.type, enabled=False):
            logged = self._detection_terms(raw, batch)
        if self.domain_classifier is not None:
            logged["domain"], logged["domain_accuracy"] = self.domain_classifier(
                maps[self._domain_level], batch.domains, batch.progress
            )
        weights = {
            "class": own.class_weight,
            "coord": own.coord_weight,
            "object": 1.0,
            "no_object": own.noobj_weight,
            "irm": own.irm_weight,
            "domain": own.dim_weight,
        }
        parts = [weight * logged[name] for name, weight in weights.items() if name in logged]
        return {"loss": torch.stack(parts).sum(), **logged}

    def _detection_terms(self, raw: Tensor, batch: Batch) -> dict[str, Tensor]:
        own, grid = self.own, Grid(self.anchors, *batch.images.shape[-2:])
        close_learn = own.close_anchors == "learn"
        targets = assign(batch.boxes, batch.labels, grid, own.close_iou, close_learn)
        terms = Terms(raw, targets, grid.per_scale)
        logged = dict(zip(NAMES, terms.losses(), strict=True))
        if own.irm:
            domains = batch.domains if own.irm_over == "domain" else torch.zeros_like(batch.domains)
            logged["irm"] = terms.irm_penalty(F.one_hot(domains, DOMAINS + 1).T.to(raw.dtype))
        return logged

    def candidates(self, images: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.heads(self.backbone(images))
        boxes = Grid(self.anchors, *images.shape[-2:]).decode(raw[..., :4])
        return boxes, raw[..., 4:5].sigmoid() * raw[..., 5:].sigmoid()


class _Head(nn.Module):
    """Its layers are in the order of Darknet's weight files."""

    def __init__(self, inputs: int, width: int, classes: int, *, first: bool) -> None:
        super().__init__()
        self.lateral = None if first else _convolution(2 * width, width, 1)
        self.trunk = nn.Sequential(
            _convolution(inputs + (0 if first else width), width, 1),
            _convolution(width, 2 * width, 3),
            _convolution(2 * width, width, 1),
            _convolution(width, 2 * width, 3),
            _convolution(2 * width, width, 1),
        )
        self.widen = _convolution(width, 2 * width, 3)
        self.output = nn.Conv2d(2 * width, PER_SCALE * (5 + classes), 1)
        # Starting at the base rates spares the first steps a flood of background gradient.
        start = [0, 0, 0, 0, math.log(_OBJECT_PRIOR), *[-math.log(classes)] * classes]
        self.output.bias = nn.Parameter(torch.tensor(start * PER_SCALE))

    def forward(self, features: Tensor, coarser: Tensor | None) -> tuple[Tensor, Tensor]:
        if self.lateral is not None:
            upsampled = F.interpolate(self.lateral(coarser), scale_factor=2.0)
            features = torch.cat([upsampled, features], 1)
        trunk = self.trunk(features)
        output = self.output(self.widen(trunk)).permute(0, 2, 3, 1)
        return trunk, output.unflatten(3, (PER_SCALE, -1)).flatten(1, 3)


class Heads(nn.ModuleList):
    """From the backbone's maps, finest first, to [N, P, 5 + classes] in the order of `Grid`."""

    def __init__(self, channels: list[int], width: int, classes: int) -> None:
        super().__init__(
            _Head(inputs, width >> level, classes, first=level == 0)
            for level, inputs in enumerate(reversed(channels))
        )

    def forward(self, maps: list[Tensor]) -> Tensor:
        trunk, outputs = None, []
        for head, features in zip(self, reversed(maps), strict=True):
            trunk, output = head(features, trunk)
            outputs.append(output)
        return torch.cat(outputs[::-1], 1).float()


def ramp(progress: float) -> float:
    """From 0 to nearly 1, so that an untrained classifier's gradients do not reach the backbone."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


class DomainClassifier(nn.Module):
    """DG-YOLO's domain invariant module: a classifier of water that the backbone learns to fool."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Batch norm would let the originals into the loss. With no norm at all, the backbone could
        # raise the loss without limit just by growing its features.
        self.layers = nn.Sequential(
            nn.Conv2d(channels, _DOMAIN_WIDTH, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(_DOMAIN_WIDTH, _DOMAIN_WIDTH, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.LayerNorm(_DOMAIN_WIDTH),
            nn.Linear(_DOMAIN_WIDTH, DOMAINS),
        )

    def forward(self, features: Tensor, domains: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """The mean loss and the accuracy over the restyled images: 0 and NaN if there are none."""
        features = features.view_as(features)  # the heads' gradient does not pass through this one
        if features.requires_grad:
            features.register_hook(lambda gradient: -ramp(progress) * gradient)
        logits = self.layers(features).float()
        labels, restyled = domains - 1, domains.count_nonzero()
        loss = F.cross_entropy(logits, labels, ignore_index=-1, reduction="sum")
        return loss / restyled.clamp(min=1), (logits.argmax(1) == labels).sum() / restyled
