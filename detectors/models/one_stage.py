"""What detectors share that predict a box and its scores at every place."""

from abc import abstractmethod

from torch import Tensor
from torchvision import ops

from detectors.config import EvalConfig
from detectors.data.records import Size
from detectors.models.detector import Detector, Found

_BEFORE_NMS = 3000


class OneStage(Detector):
    test: EvalConfig

    @abstractmethod
    def candidates(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Every prediction before NMS: [N, P, 4] corners, and [N, P, classes] scores."""

    def detect(self, images: Tensor, sizes: list[Size]) -> list[Found]:
        boxes, scores = self.candidates(images)
        classes = scores.shape[2]
        scores, chosen = scores.flatten(1).topk(min(_BEFORE_NMS, scores[0].numel()))
        boxes = boxes.take_along_dim((chosen // classes)[..., None], 1)
        each = zip(boxes, scores, chosen % classes, sizes, strict=True)
        return [self._suppress(*found) for found in each]

    def _suppress(self, boxes: Tensor, scores: Tensor, labels: Tensor, size: Size) -> Found:
        boxes = ops.clip_boxes_to_image(boxes, size)
        kept = ops.remove_small_boxes(boxes, 0.01)  # those that lay in the padding
        kept = kept[scores[kept] > self.test.min_score]
        kept = kept[ops.batched_nms(boxes[kept], scores[kept], labels[kept], self.test.nms_iou)]
        kept = kept[: self.test.max_detections]
        return Found(boxes[kept], scores[kept], labels[kept])

    def confidence(self, images: Tensor, size: Size, box: Tensor, label: int) -> Tensor:
        boxes, scores = self.candidates(images)
        boxes, scores = ops.clip_boxes_to_image(boxes.detach(), size), scores[..., label]
        overlap = ops.box_iou(boxes.flatten(0, 1), box[None])
        nearest = (overlap.view_as(scores).square() * scores).argmax(1, keepdim=True)
        return scores.gather(1, nearest)[:, 0].clamp(min=1e-30).log()
