"""Detectors small enough to train in seconds, with no download."""

from detectors import load_config
from detectors.config.loading import ConfigFile, config_from, flatten, idle_settings

MODELS = ["yolo", "faster-rcnn", "anchor-free"]
DG_YOLO = {"water.train": True, "yolo.dim": True, "yolo.irm": True}

_QUICK = {
    "yolo": "quick-dg-yolo",
    "faster-rcnn": "quick-faster-rcnn",
    "anchor-free": "quick-weather",
}
TINY = {
    "backbone.name": "test_resnet",
    "backbone.weights": "random",
    "backbone.frozen_stages": -1,
    "backbone.frozen_norm": "nothing",
    "faster_rcnn.channels": 16,
    "faster_rcnn.head_width": 64,
    "faster_rcnn.train_proposals": (64, 32),
    "faster_rcnn.test_proposals": (64, 32),
    "faster_rcnn.sampled_boxes": 32,
    "yolo.width": 64,
    "anchor_free.channels": 32,
    "machine.precision": 32,
    "input.short_side": (48, 64),
    "input.long_side": 64,
    "train.epochs": 2,
    "train.batch": 4,
    "train.warmup_steps": 2,
    "eval.every": 1,
    "machine.device": "cpu",
    "machine.log_steps": 1,
    **dict.fromkeys(DG_YOLO, False),
}


def shrunk(name, settings, smaller=TINY):
    """Without what would be refused as idle, such as the other model's sizes."""
    usual = ConfigFile(name).settings
    config = config_from(usual | smaller | flatten(settings))
    idle = idle_settings(config, [smaller], 0)
    return load_config(
        name, {x: y for x, y in smaller.items() if x not in idle} | flatten(settings)
    )


def tiny(model, data=None, settings=None):
    return shrunk(_QUICK[model], {"data": data} | (settings or {}))


def overfitting(model, data):
    return tiny(
        model,
        data,
        {
            "input.short_side": (64, 64),
            "input.flip": 0,
            "train.batch": 8,
            "train.epochs": 120,
            "train.rate": 0.005,
            "train.warmup_steps": 10,
            "eval.split": "train",
            "eval.every": 60,
            "machine.log_steps": 10,
        },
    )
