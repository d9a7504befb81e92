"""The detector: backbone, heads, and in training the two terms of DG-YOLO."""

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import batched_nms, box_iou, clip_boxes_to_image, remove_small_boxes

from detectors.config import Config
from detectors.data.records import Size
from detectors.models.backbones import TimmBackbone
from detectors.models.detector import Batch, Detector, Found
from detectors.models.yolo.anchors import COCO, STRIDES, Grid, assign, by_area
from detectors.models.yolo.domain import DOMAINS, DomainClassifier
from detectors.models.yolo.heads import Heads
from detectors.models.yolo.loss import NAMES, Terms

_BEFORE_NMS = 3000


class Yolo(Detector):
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
        """Every prediction before NMS: [N, P, 4] corners, and [N, P, classes] scores."""
        raw = self.heads(self.backbone(images))
        boxes = Grid(self.anchors, *images.shape[-2:]).decode(raw[..., :4])
        return boxes, raw[..., 4:5].sigmoid() * raw[..., 5:].sigmoid()

    def detect(self, images: Tensor, sizes: list[Size]) -> list[Found]:
        boxes, scores = self.candidates(images)
        classes = scores.shape[2]
        scores, chosen = scores.flatten(1).topk(min(_BEFORE_NMS, scores[0].numel()))
        boxes = boxes.take_along_dim((chosen // classes)[..., None], 1)
        each = zip(boxes, scores, chosen % classes, sizes, strict=True)
        return [self._suppress(*found) for found in each]

    def _suppress(self, boxes: Tensor, scores: Tensor, labels: Tensor, size: Size) -> Found:
        boxes = clip_boxes_to_image(boxes, size)
        kept = remove_small_boxes(boxes, 0.01)  # those that lay in the padding
        kept = kept[scores[kept] > self.test.min_score]
        kept = kept[batched_nms(boxes[kept], scores[kept], labels[kept], self.test.nms_iou)]
        kept = kept[: self.test.max_detections]
        return Found(boxes[kept], scores[kept], labels[kept])

    def confidence(self, images: Tensor, size: Size, box: Tensor, label: int) -> Tensor:
        boxes, scores = self.candidates(images)
        overlap = box_iou(clip_boxes_to_image(boxes.detach(), size).flatten(0, 1), box[None])
        scores = scores[..., label]
        nearest = (overlap.view_as(scores).square() * scores).argmax(1, keepdim=True)
        return scores.gather(1, nearest)[:, 0].clamp(min=1e-30).log()
