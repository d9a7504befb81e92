"""The augmentations that a config can name, and where each runs."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torchvision.transforms import AutoAugment, v2
from torchvision.transforms.v2 import functional as F
from torchvision.tv_tensors import BoundingBoxes

from detectors.config import Config, InputConfig
from detectors.inference.scaling import batch_format
from detectors.models.detector import Detector
from physaug_cuda import Airlight, BatchPhysAug, PhysAug, SeededPhysAug
from physaug_cuda.io import InputError

Augment = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_PHYSAUG: dict[str, dict[str, Any]] = {
    "physaug": {},
    "physaug-paper": {"preset": "paper"},
    "illumination-only": {"occlusion": False},
    "occlusion-only": {"illumination": False},
    "npm1": {"airlight": 0},
    "npm2": {"mix": 0.5},
}
_GEOMETRIC = ("Rotate", "Shear", "Translate")
_GREY = 128


class Augmentation(NamedTuple):
    """At most one of the three is set."""

    before_resize: Augment | None = None
    after_resize: Augment | None = None
    on_device: Callable[..., BatchPhysAug] | None = None

    def batcher(self, model: Detector, config: InputConfig) -> BatchPhysAug:
        """Normalises and pads a list of images in one pass, which may augment them too."""
        form = batch_format(model, config)
        return self.on_device(**form) if self.on_device else BatchPhysAug(**form).eval()


def make_augmentation(config: Config) -> Augmentation:
    name, own = config.augmentation, config.physaug
    if name == "none":
        return Augmentation()
    if name not in _PHYSAUG:
        return Augmentation(after_resize=_OTHERS[name]())
    settings: dict[str, Any] = {"p": own.p} | _PHYSAUG[name] | own.settings
    try:
        if isinstance(settings.get("airlight"), dict):
            settings["airlight"] = Airlight(**settings["airlight"])
        transform: Any = partial(_image_only, PhysAug(**settings))
        SeededPhysAug(**settings).sample(0)  # settings for each channel may not fit RGB
    except (TypeError, ValueError) as error:
        raise InputError(f"physaug.settings: {error}") from None
    if own.where == "device":
        return Augmentation(on_device=partial(BatchPhysAug, **settings))
    return Augmentation(**{own.where.replace("-", "_"): transform})


def _image_only(transform: Callable, image: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    return transform(image), boxes


class _ColourAugMix(v2.AugMix):
    """No box fits a mix of chains that each moved the image, so the chains only change colours."""

    _PARTIAL_AUGMENTATION_SPACE: ClassVar = {
        name: operation
        for name, operation in v2.AugMix._PARTIAL_AUGMENTATION_SPACE.items()
        if not name.startswith(_GEOMETRIC)
    }


class _AutoAugment:
    """torchvision's ImageNet policy, whose rotations and shears here move the boxes too."""

    def __init__(self) -> None:
        self._one_step = AutoAugment()  # v2's keeps its policies private
        self.policies = self._one_step.policies

    def __call__(self, image: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        for name, probability, level in self.policies[torch.randint(len(self.policies), ())]:
            if torch.rand(()) >= probability:
                continue
            if name.startswith(_GEOMETRIC):
                image, boxes = _warp(image, boxes, name, level / 9)
            else:
                self._one_step.policies = [((name, 1.0, level),)]
                image = self._one_step(image)
        return image, boxes


def _warp(image: Tensor, boxes: Tensor, name: str, strength: float) -> tuple[Tensor, Tensor]:
    strength *= 1 if torch.rand(()) < 0.5 else -1
    turn, shear = {"Rotate": (30 * strength, 0), "ShearX": (0, 0.3 * strength)}[name]
    motion = turn, [0, 0], 1.0, [math.degrees(math.atan(shear)), 0.0]
    moved = F.affine(BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[1:]), *motion)
    image = F.affine(image, *motion, F.InterpolationMode.BILINEAR, _GREY)
    return image, moved.as_subclass(Tensor)


_OTHERS: dict[str, Callable[[], Augment]] = {
    "photometric": lambda: partial(_image_only, v2.RandomPhotometricDistort()),
    "cutout": lambda: partial(_image_only, v2.RandomErasing(1.0, (0.02, 0.2), (1, 1), _GREY)),
    "augmix": lambda: partial(_image_only, _ColourAugMix(all_ops=False)),
    "autoaugment": _AutoAugment,
}
