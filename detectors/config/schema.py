"""Every setting of a run. The docstrings are the command's help."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

PhysAugForm = Literal[
    "physaug", "physaug-paper", "illumination-only", "occlusion-only", "npm1", "npm2"
]
Augmentation = Literal["none", PhysAugForm, "photometric", "cutout", "autoaugment", "augmix"]
Metric = Literal["ap", "ap50", "voc07_ap50", "voc_ap50"]
Spread = float | list[float]


@dataclass(slots=True)
class BackboneConfig:
    """The feature extractor.

    Args:
        name: A timm model. Plain `darknet53` is Darknet's own, and reads its weight files.
        weights: `pretrained` downloads timm's, `random` starts from nothing and freezes nothing,
            and anything else is a file.
        frozen_stages: Freezes the stem and this many stages after it. -1 freezes nothing.
        frozen_norm: What batch norm keeps as it was loaded: its statistics, or its scales too.
    """

    name: str = "resnet50.tv_in1k"
    weights: str = "pretrained"
    frozen_stages: int = 1
    frozen_norm: Literal["all", "statistics", "nothing"] = "all"


@dataclass(slots=True)
class FasterRcnnConfig:
    """Faster R-CNN.

    Args:
        neck: `fpn`, or `dc5` for the last stage alone, dilated to stride 16.
        channels: Of the pyramid.
        first_stride: The pyramid's finest level.
        anchor_scales: Anchor sizes on each level, in strides.
        head_width: Of the box head's two layers.
        train_proposals: Kept before NMS on each level, and after it, in training.
        test_proposals: The same in testing.
        sampled_boxes: Proposals of an image that the box head trains on.
        rpn_beta: Where the proposals' box loss turns from squared to L1. 0 is plain L1.
        box_beta: The same for the box head.
    """

    neck: Literal["fpn", "dc5"] = "fpn"
    channels: int = 256
    first_stride: Literal[4, 8, 16] = 4
    anchor_scales: list[float] = field(default_factory=lambda: [8.0])
    head_width: int = 1024
    train_proposals: tuple[int, int] = (2000, 1000)
    test_proposals: tuple[int, int] = (1000, 1000)
    sampled_boxes: int = 512
    rpn_beta: float = 0.0
    box_beta: float = 0.0


@dataclass(slots=True)
class YoloConfig:
    """YOLOv3, and the two terms that make it DG-YOLO.

    Args:
        width: Channels of the coarsest head's narrow layers. Each finer head has half as many.
        anchors: Nine (width, height) pairs in input pixels, `coco` for YOLOv3's own, or `fit`
            to cluster the training boxes.
        class_weight: Of the class term, which is a mean over the classes.
        coord_weight: Of the box term.
        noobj_weight: Of the no-object term.
        close_iou: An anchor is close to a box if their shapes overlap more than this.
        close_anchors: The best anchor learns a box. The other close ones are left out of the
            loss, as in YOLOv3, or learn it too, which trains faster.
        dim: Trains a domain classifier behind a gradient reversal. Needs `water.train`.
        dim_weight: Of the domain loss.
        dim_stride: The backbone's feature map that the domain classifier reads.
        irm: Adds the invariant risk minimisation penalty.
        irm_weight: Of that penalty.
        irm_over: Takes the penalty over the whole `batch`, or for each `domain` in it.
    """

    width: int = 512
    anchors: Literal["coco", "fit"] | list[tuple[float, float]] = "coco"
    class_weight: float = 1.0
    coord_weight: float = 1.0
    noobj_weight: float = 100.0
    close_iou: float = 0.5
    close_anchors: Literal["ignore", "learn"] = "ignore"
    dim: bool = False
    dim_weight: float = 1.0
    dim_stride: Literal[8, 16, 32] = 8
    irm: bool = False
    irm_weight: float = 1.0
    irm_over: Literal["batch", "domain"] = "batch"


@dataclass(slots=True)
class WaterConfig:
    """Water quality transfer.

    Args:
        train: Trains on water types beside the originals, in equal shares.
        types: The types that are trained on, of 1 to 7. Type 8 is only ever tested on.
        engine: `auto` reads the data set's own type folders if it has any, and else is `optics`.
        styles: Eight style photos in the order of their types, or one folder that holds them.
            For `colour` and `wct2`.
        weights: The folder with WCT2's checkpoints.
    """

    train: bool = False
    types: list[int] = field(default_factory=lambda: [1, 2, 3, 4, 5, 6, 7])
    engine: Literal["auto", "optics", "colour", "wct2"] = "auto"
    styles: list[str] | str = field(default_factory=list)
    weights: str | None = None

    @property
    def seen_types(self) -> list[int]:
        return sorted(self.types) if self.train else []

    @property
    def style_paths(self) -> list[str]:
        return [self.styles] if isinstance(self.styles, str) else self.styles


@dataclass(slots=True)
class PhysAugConfig:
    """For the augmentations that are PhysAug or one of its ablations.

    Args:
        where: In the loader's workers before or after resizing, or on the training device.
        p: The share of images that is augmented.
        settings: Replace the preset's, as in `{mix: 0.5, sigma: [0, 2]}`. An `Airlight` is
            given by its fields, as in `{airlight: {light: 0.1}}`.
    """

    where: Literal["before-resize", "after-resize", "device"] = "after-resize"
    p: float = 1.0
    settings: dict[str, bool | int | Spread | dict[str, Spread]] = field(default_factory=dict)


@dataclass(slots=True)
class InputConfig:
    """How an image is scaled. Its aspect ratio is always kept.

    Args:
        short_side: In training it is drawn from this range. Testing uses the upper end.
        long_side: Is never passed, whatever the short side becomes.
        square: Pads every image to `long_side` squared, and not only to a multiple of 32.
        flip: The probability of a horizontal flip in training.
    """

    short_side: tuple[int, int] = (800, 800)
    long_side: int = 1333
    square: bool = False
    flip: float = 0.5


@dataclass(slots=True)
class TrainConfig:
    """The optimiser and its schedule.

    Args:
        split: The split that is trained on.
        holdout: The share of it that is not trained on, and is validated on as the split
            `holdout`. The images are the same for every seed.
        epochs: The length of the run.
        passes: Times that an epoch goes through the data.
        batch: Images in a forward pass, over all processes together.
        accumulate: Batches in an optimiser step.
        optimizer: SGD with momentum, Adam, or Adam with decoupled weight decay.
        rate: The learning rate.
        momentum: For SGD.
        weight_decay: On all trained parameters.
        warmup_steps: The rate rises linearly from a thousandth over this many optimiser steps.
        decay: `cosine`, or the epochs after which the rate falls to a tenth.
        clip: The largest norm of the gradient.
        max_steps: Ends the run after this many optimiser steps, for a trial.
    """

    split: str = "train"
    holdout: float = 0.0
    epochs: int = 12
    passes: int = 1
    batch: int = 8
    accumulate: int = 1
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    rate: float = 0.01
    momentum: float = 0.9
    weight_decay: float = 1e-4
    warmup_steps: int = 500
    decay: Literal["cosine"] | list[int] = field(default_factory=list)
    clip: float | None = None
    max_steps: int | None = None


@dataclass(slots=True)
class EvalConfig:
    """How the detector is tested.

    Args:
        split: By default `val`, or `test` if there is none. With `train.holdout`, that part.
        every: Epochs between validations. The last epoch is always validated.
        metric: Heads the tables, and chooses `best.pt`.
        min_score: Detections below it are dropped.
        nms_iou: A box that overlaps a better one of its class more than this is dropped.
        max_detections: For an image.
    """

    split: str | None = None
    every: int = 1
    metric: Metric = "ap"
    min_score: float = 0.05
    nms_iou: float = 0.5
    max_detections: int = 100


@dataclass(slots=True)
class MachineConfig:
    """Where it runs. These may change when a run is resumed.

    Args:
        device: `auto` takes a GPU if there is one. `torchrun` starts several processes.
        precision: Mixed precision keeps the weights in float32.
        workers: Loader processes for each device. By default 4 beside a GPU, and none on a CPU.
        checkpoint_seconds: The longest time between checkpoints.
        log_steps: Optimiser steps that one row of the log averages.
    """

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal[32, "bf16-mixed", "16-mixed"] = 32
    workers: int | None = None
    checkpoint_seconds: float = 120.0
    log_steps: int = 10


@dataclass(slots=True)
class Config:
    """A run.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        model: The detector.
        weights: Starts the whole detector from `coco` (torchvision's ResNet-50 FPN), or from a
            checkpoint or Darknet's `yolov3.weights`. `backbone.weights` is then not read.
        augmentation: Applied in training only.
        seed: Decides the initial weights, the order of the data and every draw.
    """

    data: str | None = None
    model: Literal["faster-rcnn", "yolo"] = "faster-rcnn"
    weights: str | None = None
    augmentation: Augmentation = "none"
    seed: int = 0
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    faster_rcnn: FasterRcnnConfig = field(default_factory=FasterRcnnConfig)
    yolo: YoloConfig = field(default_factory=YoloConfig)
    physaug: PhysAugConfig = field(default_factory=PhysAugConfig)
    water: WaterConfig = field(default_factory=WaterConfig)
    input: InputConfig = field(default_factory=InputConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    machine: MachineConfig = field(default_factory=MachineConfig)
