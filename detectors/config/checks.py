"""Refuses settings that cannot work together, or that would do nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import AfterValidator

from detectors.config import Config, PhysAugForm
from physaug_cuda.io import InputError


def check_config(config: Config) -> Config:
    size, yolo, is_yolo = config.input, config.yolo, config.model == "yolo"
    if size.short_side[0] > size.short_side[1]:
        raise InputError(f"input.short_side must go from low to high, not {size.short_side}")
    if size.square and size.long_side % 32:
        raise InputError(f"input.square needs a multiple of 32 as long_side, not {size.long_side}")
    if (yolo.dim or yolo.irm) and not is_yolo:
        raise InputError(f"yolo.dim and yolo.irm are for model yolo, not {config.model}")
    if yolo.dim and not (config.water.train and len(config.water.types) > 1):
        raise InputError("yolo.dim tells water types apart: it needs water.train, and two types")
    types = config.water.seen_types
    if config.water.train and not (types and types == sorted({*types} & {*range(1, 8)})):
        raise InputError(
            f"water.types must be some of 1 to 7, each once, not {types}. 8 is only ever tested on."
        )
    if config.weights == "coco" and is_yolo:
        raise InputError("weights `coco` are Faster R-CNN's. For YOLO, give yolov3.weights.")
    return config


CheckedConfig = Annotated[Config, AfterValidator(check_config)]


class _Need(NamedTuple):
    settings: str  # how their names begin
    switch: str
    wording: str
    is_met: Callable[[Config], bool]
    for_testing: bool = False  # they may be meant for `evaluate`, if the switch stands beside them


_NEEDS = (
    _Need("physaug.", "augmentation", "physaug", lambda x: x.augmentation in get_args(PhysAugForm)),
    _Need("yolo.", "model", "yolo", lambda x: x.model == "yolo"),
    _Need("yolo.dim_", "yolo.dim", "true", lambda x: x.yolo.dim),
    _Need("yolo.irm_", "yolo.irm", "true", lambda x: x.yolo.irm),
    _Need("faster_rcnn.", "model", "faster-rcnn", lambda x: x.model == "faster-rcnn"),
    _Need(
        "faster_rcnn.channels faster_rcnn.first_stride",
        *("faster_rcnn.neck", "fpn", lambda x: x.faster_rcnn.neck == "fpn"),
    ),
    _Need("water.types", "water.train", "true", lambda x: x.water.train),
    _Need(
        "water.engine water.styles water.weights",
        *("water.train", "true (or false, to only test in it)", lambda x: x.water.train, True),
    ),
    _Need("train.momentum", "train.optimizer", "sgd", lambda x: x.train.optimizer == "sgd"),
    _Need(
        "train.decay",
        *("train.epochs", "(more than those)"),
        lambda x: x.train.decay == "cosine" or min(x.train.decay) < x.train.epochs,
    ),
    _Need("backbone.weights", "weights", "null", lambda x: x.weights is None),
    _Need("backbone.frozen_", "backbone.weights", "pretrained", lambda x: not x.starts_at_random),
)
_OFF = ("False", "None", "[]", "{}", "-1", "nothing")  # these ask for nothing


def idle_settings(config: Config, layers: Sequence[Mapping[str, Any]], at: int) -> dict[str, str]:
    """Why each setting of `layers[at]` that would do nothing does nothing.

    A later layer wins, and may switch off what an earlier one has set up, as for a baseline.
    """
    off = (*_OFF, "random") if "weights" in layers[at] else _OFF
    later = {name for layer in layers[at + 1 :] for name in layer}
    return {
        name: f"{name} does nothing without `{need.switch}: {need.wording}`"
        for need in reversed(_NEEDS)
        for name, value in layers[at].items()
        if name.startswith(tuple(need.settings.split())) and str(value) not in off
        if not {name, need.switch} & later and not need.is_met(config)
        if not (need.for_testing and any(need.switch in layer for layer in layers))
    }
