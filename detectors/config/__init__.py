"""Every setting of a run. The docstrings are the command's help."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from detectors.files.validation import NO_FLAG, NO_OTHER_KEYS

PhysAugForm = Literal[
    "physaug", "physaug-paper", "illumination-only", "occlusion-only", "npm1", "npm2"
]
Augmentation = Literal["none", PhysAugForm, "photometric", "cutout", "autoaugment", "augmix"]
Metric = Literal["ap", "ap50", "voc07_ap50", "voc_ap50"]

LARGEST_SIDE = 16384

_FEW = Field(max_length=64)  # in a checkpoint, shared lists could stand for billions of values
Range = float | Annotated[list[float], _FEW]
Fields = Annotated[dict[str, Annotated[Range, NO_FLAG]], _FEW]
Whole = Annotated[int, Field(ge=0, le=10**9), NO_FLAG]
Count = Annotated[int, Field(ge=1, le=10**9), NO_FLAG]
Side = Annotated[int, Field(ge=32, le=LARGEST_SIDE)]
Width = Annotated[int, Field(ge=4, le=8192)]
Amount = Annotated[float, Field(ge=0, le=1e9), NO_FLAG]
Positive = Annotated[float, Field(gt=0, le=1e9), NO_FLAG]
Share = Annotated[float, Field(ge=0, le=1), NO_FLAG]
Anchors = Annotated[list[tuple[Positive, Positive]], Field(min_length=9, max_length=9)]


@dataclass(slots=True)
class BackboneConfig:
    """The feature extractor."""

    name: str = "resnet50.tv_in1k"
    """A timm model. Plain `darknet53` is Darknet's own, and reads its weight files."""
    weights: str = "pretrained"
    """`pretrained` downloads timm's, `random` starts from nothing and freezes nothing, and anything
    else is a file."""
    frozen_stages: int = 1
    """Freezes the stem and this many stages after it. -1 freezes nothing."""
    frozen_norm: Literal["all", "statistics", "nothing"] = "all"
    """What batch norm keeps as it was loaded: its statistics, or its scales too."""


@dataclass(slots=True)
class FasterRcnnConfig:
    """Faster R-CNN."""

    neck: Literal["fpn", "dc5"] = "fpn"
    """`fpn`, or `dc5` for the last stage alone, dilated to stride 16."""
    channels: Width = 256
    """Of the pyramid."""
    first_stride: Literal[4, 8, 16] = 4
    """The pyramid's finest level."""
    anchor_scales: Annotated[list[Positive], Field(min_length=1)] = field(
        default_factory=lambda: [8.0]
    )
    """Anchor sizes on each level, in strides."""
    head_width: Width = 1024
    """Of the box head's two layers."""
    train_proposals: tuple[Count, Count] = (2000, 1000)
    """Kept before NMS on each level, and after it, in training."""
    test_proposals: tuple[Count, Count] = (1000, 1000)
    """The same in testing."""
    sampled_boxes: Count = 512
    """Proposals of an image that the box head trains on."""
    rpn_beta: Amount = 0.0
    """Where the proposals' box loss turns from squared to L1. 0 is plain L1."""
    box_beta: Amount = 0.0
    """The same for the box head."""


@dataclass(slots=True)
class YoloConfig:
    """YOLOv3, and the two terms that make it DG-YOLO."""

    width: Width = 512
    """Channels of the coarsest head's narrow layers. Each finer head has half as many."""
    anchors: Literal["coco", "fit"] | Anchors = "coco"
    """Nine (width, height) pairs in input pixels, `coco` for YOLOv3's own, or `fit` to cluster the
    training boxes."""
    class_weight: Amount = 1.0
    """Of the class term, which is a mean over the classes."""
    coord_weight: Amount = 1.0
    """Of the box term."""
    noobj_weight: Amount = 100.0
    """Of the no-object term."""
    close_iou: Share = 0.5
    """An anchor is close to a box if their shapes overlap more than this."""
    close_anchors: Literal["ignore", "learn"] = "ignore"
    """The best anchor learns a box. The other close ones are left out of the loss, as in YOLOv3, or
    learn it too, which trains faster."""
    dim: bool = False
    """Trains a domain classifier behind a gradient reversal. Needs `water.train`."""
    dim_weight: Amount = 1.0
    """Of the domain loss."""
    dim_stride: Literal[8, 16, 32] = 8
    """The backbone's feature map that the domain classifier reads."""
    irm: bool = False
    """Adds the invariant risk minimisation penalty."""
    irm_weight: Amount = 1.0
    """Of that penalty."""
    irm_over: Literal["batch", "domain"] = "batch"
    """Takes the penalty over the whole `batch`, or for each `domain` in it."""


@dataclass(slots=True)
class AnchorFreeConfig:
    """A one-stage detector that predicts a box at each cell of one fine map."""

    channels: Width = 96
    """Of the neck's coarse levels. The finest has half as many."""
    first_stride: Literal[4, 8] = 4
    """Of the map that it predicts on."""
    last_stride: Literal[16, 32] = 16
    """The backbone ends here. 16 is quicker, and 32 sees more of a large object."""


@dataclass(slots=True)
class WaterConfig:
    """Water quality transfer."""

    train: bool = False
    """Trains on water types beside the originals, in equal shares."""
    types: list[int] = field(default_factory=lambda: [1, 2, 3, 4, 5, 6, 7])
    """The types that are trained on, of 1 to 7. Type 8 is only ever tested on."""
    engine: Literal["auto", "optics", "colour", "wct2"] = "auto"
    """`auto` reads the data set's own type folders if it has any, and else is `optics`."""
    styles: list[str] | str = field(default_factory=list)
    """Eight style photos in the order of their types, or one folder that holds them. For `colour`
    and `wct2`."""
    weights: str | None = None
    """The folder with WCT2's checkpoints."""

    @property
    def seen_types(self) -> list[int]:
        return sorted(self.types) if self.train else []

    @property
    def style_paths(self) -> list[str]:
        return [self.styles] if isinstance(self.styles, str) else self.styles


@dataclass(slots=True)
class PhysAugConfig:
    """For the augmentations that are PhysAug or one of its ablations."""

    where: Literal["before-resize", "after-resize", "device"] = "after-resize"
    """In the loader's workers before or after resizing, or on the training device."""
    p: Share = 1.0
    """The share of images that is augmented."""
    settings: Annotated[dict[str, bool | int | Range | Fields], _FEW] = field(default_factory=dict)
    """Replace the preset's, as in `{mix: 0.5, sigma: [0, 2]}`. An `Airlight` is given by its
    fields, as in `{airlight: {light: 0.1}}`."""


@dataclass(slots=True)
class InputConfig:
    """How an image is scaled. Its aspect ratio is always kept."""

    short_side: tuple[Side, Side] = (800, 800)
    """In training it is drawn from this range. Testing uses the upper end."""
    long_side: Side = 1333
    """Is never passed, whatever the short side becomes."""
    square: bool = False
    """Pads every image to `long_side` squared, and not only to a multiple of 32."""
    flip: Share = 0.5
    """The probability of a horizontal flip in training."""
    crop: tuple[Side, Side] | None = None
    """Trains on a random window of this height and width, cut after scaling and augmenting."""
    crop_on_objects: Share = 0.85
    """The share of the windows that hold the centre of a random box. The rest lie anywhere."""


@dataclass(slots=True)
class TrainConfig:
    """The optimiser and its schedule."""

    split: str = "train"
    """The split that is trained on."""
    holdout: Share = 0.0
    """The share of it that is not trained on, and is validated on as the split `holdout`. The
    images are the same for every seed."""
    epochs: Count = 12
    """The length of the run."""
    passes: Count = 1
    """Times that an epoch goes through the data."""
    batch: Count = 8
    """Images in a forward pass, over all processes together."""
    accumulate: Count = 1
    """Batches in an optimiser step."""
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    """SGD with momentum, Adam, or Adam with decoupled weight decay."""
    rate: Positive = 0.01
    """The learning rate."""
    momentum: Share = 0.9
    """For SGD."""
    weight_decay: Amount = 1e-4
    """On all trained parameters."""
    warmup_steps: Whole = 500
    """The rate rises linearly from a thousandth over this many optimiser steps."""
    decay: Literal["cosine"] | list[int] = field(default_factory=list)
    """`cosine`, or the epochs after which the rate falls to a tenth."""
    clip: Positive | None = None
    """The largest norm of the gradient."""
    augmented: tuple[Share, Share] = (0.0, 1.0)
    """The shares of the run at which the augmentation starts and stops."""
    max_steps: Count | None = None
    """Ends the run after this many optimiser steps, for a trial."""


@dataclass(slots=True)
class EvalConfig:
    """How the detector is tested."""

    split: str | None = None
    """By default `val`, or `test` if there is none. With `train.holdout`, that part."""
    every: Count = 1
    """Epochs between validations. The last epoch is always validated."""
    metric: Metric = "ap"
    """Heads the tables, and chooses `best.pt`."""
    min_score: Share = 0.05
    """Detections below it are dropped."""
    nms_iou: Share = 0.5
    """A box that overlaps a better one of its class more than this is dropped."""
    max_detections: Count = 100
    """For an image."""


@dataclass(slots=True)
class MachineConfig:
    """Where it runs. These may change when a run is resumed."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one. `torchrun` starts several processes."""
    precision: Literal[32, "bf16-mixed", "16-mixed"] = 32
    """Mixed precision keeps the weights in float32."""
    workers: Whole | None = None
    """Loader processes for each device. By default 4 beside a GPU, and none on a CPU."""
    checkpoint_seconds: Amount = 120.0
    """The longest time between checkpoints."""
    log_steps: Count = 10
    """Optimiser steps that one row of the log averages."""


class _Loaded:
    __slots__ = ("as_loaded",)
    as_loaded: dict[str, Any]  # tells what a program has assigned since


@NO_OTHER_KEYS
@dataclass(slots=True)
class Config(_Loaded):
    """A run."""

    data: str | None = None
    """The data set's folder or index file, or `toy` for a generated one."""
    images: str | None = None
    """The folder with the images, where they lie elsewhere than the labels."""
    model: Literal["faster-rcnn", "yolo", "anchor-free"] = "faster-rcnn"
    """The detector."""
    weights: str | None = None
    """Starts the whole detector from `coco` (torchvision's ResNet-50 FPN), or from a checkpoint or
    Darknet's `yolov3.weights`. `backbone.weights` is then not read."""
    augmentation: Augmentation = "none"
    """Applied in training only."""
    seed: int = 0
    """Decides the initial weights, the order of the data and every draw."""
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    faster_rcnn: FasterRcnnConfig = field(default_factory=FasterRcnnConfig)
    yolo: YoloConfig = field(default_factory=YoloConfig)
    anchor_free: AnchorFreeConfig = field(default_factory=AnchorFreeConfig)
    physaug: PhysAugConfig = field(default_factory=PhysAugConfig)
    water: WaterConfig = field(default_factory=WaterConfig)
    input: InputConfig = field(default_factory=InputConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    machine: MachineConfig = field(default_factory=MachineConfig)

    @property
    def starts_at_random(self) -> bool:
        return self.weights is None and self.backbone.weights == "random"
