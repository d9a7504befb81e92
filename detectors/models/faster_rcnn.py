"""torchvision's Faster R-CNN on a timm backbone.

It is put together from torchvision's parts and leaves out their transform, because the batch
arrives normalised and padded, with each image's true size beside it.
"""

from collections import OrderedDict

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from detectors.config import Config
from detectors.data.records import Size
from detectors.models.backbones import TimmBackbone
from detectors.models.detector import Batch, Detector, Found

_RATIOS = (0.5, 1.0, 2.0)
_POOLED = 7


class FasterRcnn(Detector):
    class_layers = ("roi_heads.box_predictor.",)

    def __init__(self, config: Config, classes: int, *, load: bool) -> None:
        super().__init__()
        own, dilated = config.faster_rcnn, config.faster_rcnn.neck == "dc5"
        strides = [16] if dilated else [s for s in (4, 8, 16, 32) if s >= own.first_stride]
        self.backbone = TimmBackbone(config.backbone, strides, load=load, dilated=dilated)
        self.box_beta = own.box_beta
        if dilated:
            self.fpn, channels, levels = None, self.backbone.channels[0], strides
        else:
            channels, levels = own.channels, [*strides, 64]
            self.fpn = FeaturePyramidNetwork(self.backbone.channels, channels, LastLevelMaxPool())

        sizes = tuple(tuple(scale * stride for scale in own.anchor_scales) for stride in levels)
        self.rpn = _ProposalNetwork(
            AnchorGenerator(sizes, (_RATIOS,) * len(levels)),
            _ProposalHead(channels, len(own.anchor_scales) * len(_RATIOS)),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={"training": own.train_proposals[0], "testing": own.test_proposals[0]},
            post_nms_top_n={"training": own.train_proposals[1], "testing": own.test_proposals[1]},
            nms_thresh=0.7,
        )
        self.rpn.beta = own.rpn_beta
        self.roi_heads = RoIHeads(
            MultiScaleRoIAlign(list(map(str, strides)), _POOLED, sampling_ratio=2),
            TwoMLPHead(channels * _POOLED**2, own.head_width),
            FastRCNNPredictor(own.head_width, classes + 1),
            fg_iou_thresh=0.5,
            bg_iou_thresh=0.5,
            batch_size_per_image=own.sampled_boxes,
            positive_fraction=0.25,
            bbox_reg_weights=None,
            score_thresh=config.eval.min_score,
            nms_thresh=config.eval.nms_iou,
            detections_per_img=config.eval.max_detections,
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        # torchvision keeps label 0 for the background.
        pairs = zip(batch.boxes, batch.labels, strict=True)
        targets = [{"boxes": boxes, "labels": labels + 1} for boxes, labels in pairs]
        maps = self._pyramid(batch.images)
        proposals, rpn = self.rpn(ImageList(batch.images, batch.sizes), maps, targets)
        proposals, _, labels, wanted = self.roi_heads.select_training_samples(proposals, targets)
        logits, deltas = self._classify(batch.images, maps, proposals)
        labels, wanted = torch.cat(labels), torch.cat(wanted)
        objects = labels.nonzero()[:, 0]
        deltas = deltas.unflatten(1, (-1, 4))[objects, labels[objects]]
        terms = {
            "rpn_object": rpn["loss_objectness"],
            "rpn_box": rpn["loss_rpn_box_reg"],
            "class": F.cross_entropy(logits, labels),
            "box": _box_loss(deltas, wanted[objects], self.box_beta) / len(labels),
        }
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}

    def detect(self, images: Tensor, sizes: list[Size]) -> list[Found]:
        maps = self._pyramid(images)
        proposals, _ = self.rpn(ImageList(images, sizes), maps)
        logits, deltas = self._classify(images, maps, proposals)
        found = self.roi_heads.postprocess_detections(logits, deltas, proposals, sizes)
        return [Found(box, score, label - 1) for box, score, label in zip(*found, strict=True)]

    def confidence(self, images: Tensor, size: Size, box: Tensor, label: int) -> Tensor:
        logits, _ = self._classify(images, self._pyramid(images), [box[None]] * len(images))
        return logits.log_softmax(1)[:, label + 1]

    def _pyramid(self, images: Tensor) -> dict[str, Tensor]:
        maps = OrderedDict((str(stride), x) for stride, x in self.features(images).items())
        # torchvision makes its anchors in the maps' dtype, and bfloat16 cannot hold a coordinate.
        return {name: x.float() for name, x in (self.fpn(maps) if self.fpn else maps).items()}

    def _classify(
        self, images: Tensor, maps: dict[str, Tensor], boxes: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        # The pooler infers its strides from the first sizes it sees, so it gets the padded one.
        pooled = self.roi_heads.box_roi_pool(maps, boxes, [images.shape[-2:]])
        logits, deltas = self.roi_heads.box_predictor(self.roi_heads.box_head(pooled))
        return logits.float(), deltas.float()


def _box_loss(deltas: Tensor, wanted: Tensor, beta: float) -> Tensor:
    return F.smooth_l1_loss(deltas, wanted, beta=beta, reduction="sum")


class _ProposalHead(RPNHead):
    """Boxes are decoded in the outputs' dtype, which must stay float32 in mixed precision."""

    def forward(self, maps: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        logits, deltas = super().forward(maps)
        return [x.float() for x in logits], [x.float() for x in deltas]


class _ProposalNetwork(RegionProposalNetwork):
    """torchvision fixes the box loss's beta at 1/9, where the protocols use plain L1."""

    beta: float

    def compute_loss(
        self, logits: Tensor, deltas: Tensor, labels: list[Tensor], wanted: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        objects, background = (torch.cat(x).nonzero()[:, 0] for x in self.fg_bg_sampler(labels))
        sampled = torch.cat([objects, background])
        is_object = torch.cat(labels)[sampled]
        return (
            F.binary_cross_entropy_with_logits(logits.flatten()[sampled], is_object),
            _box_loss(deltas[objects], torch.cat(wanted)[objects], self.beta) / len(sampled),
        )
