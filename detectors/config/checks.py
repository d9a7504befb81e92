"""Refuses settings that have the right types but cannot work."""

from __future__ import annotations

import math
from operator import attrgetter

from detectors.config.schema import Config
from physaug_cuda.io import InputError

LARGEST_SIDE = 16384

_TINY, _HUGE = 1e-12, 1e9
_RANGES = {
    (1, _HUGE): "train.epochs train.passes train.batch train.accumulate train.max_steps eval.every "
    "eval.max_detections machine.log_steps faster_rcnn.train_proposals faster_rcnn.test_proposals "
    "faster_rcnn.sampled_boxes",
    (0, _HUGE): "train.weight_decay train.warmup_steps machine.workers machine.checkpoint_seconds "
    "faster_rcnn.rpn_beta faster_rcnn.box_beta yolo.coord_weight yolo.noobj_weight "
    "yolo.class_weight yolo.dim_weight yolo.irm_weight",
    (_TINY, _HUGE): "train.rate train.clip faster_rcnn.anchor_scales",
    (0, 1): "train.momentum train.holdout physaug.p input.flip eval.min_score eval.nms_iou "
    "yolo.close_iou",
    (32, LARGEST_SIDE): "input.short_side input.long_side",
    (4, 8192): "faster_rcnn.channels faster_rcnn.head_width yolo.width",
}


def check_config(config: Config) -> None:
    for (low, high), names in _RANGES.items():
        for name in names.split():
            value = attrgetter(name)(config)
            values = value if isinstance(value, list | tuple) else [value]
            if not values or not all(x is None or low <= x <= high for x in values):
                least = "above 0" if low == _TINY else f"at least {low}"
                most = "" if high == _HUGE else f" and at most {high}"
                raise InputError(f"{name} must be {least}{most}, not {value}")

    size, yolo, is_yolo = config.input, config.yolo, config.model == "yolo"
    if size.short_side[0] > size.short_side[1]:
        raise InputError(f"input.short_side must go from low to high, not {size.short_side}")
    if size.square and size.long_side % 32:
        raise InputError(f"input.square needs a multiple of 32 as long_side, not {size.long_side}")
    if not isinstance(yolo.anchors, str) and not (
        len(yolo.anchors) == 9 and all(0 < x < math.inf for pair in yolo.anchors for x in pair)
    ):
        raise InputError("yolo.anchors must be nine pairs of positive numbers")
    if (yolo.dim or yolo.irm) and not is_yolo:
        raise InputError(f"yolo.dim and yolo.irm are for model yolo, not {config.model}")
    if yolo.dim and not (config.water.train and len(config.water.types) > 1):
        raise InputError("yolo.dim tells water types apart: it needs water.train, and two types")
    if config.weights == "coco" and is_yolo:
        raise InputError("weights `coco` are Faster R-CNN's. For YOLO, give yolov3.weights.")
