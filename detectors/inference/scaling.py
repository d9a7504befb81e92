"""Turns pixels into a detector's input, in the same way for training, testing and explaining."""

from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from detectors.config import InputConfig
from detectors.data.records import Pixels, Size
from detectors.models.detector import Detector

SIZE_STEP = 32


def scaled(pixels: Pixels, config: InputConfig) -> Tensor:
    return resize(as_tensor(pixels), scaled_size(pixels.shape[:2], config))


def as_tensor(pixels: Pixels) -> Tensor:
    """[3, H, W] over the same memory. Channels-last is the fast layout for resizing uint8."""
    return torch.from_numpy(pixels).permute(2, 0, 1)


def scaled_size(size: Size, config: InputConfig, short_side: int | None = None) -> Size:
    """By default the size for testing."""
    scale = min((short_side or config.short_side[1]) / min(size), config.long_side / max(size))
    height, width = (max(1, round(side * scale)) for side in size)
    return height, width


def resize(image: Tensor, size: Size) -> Tensor:
    return F.resize(image, list(size), antialias=True)


def rescale_boxes(boxes: Tensor, old: Size, new: Size) -> Tensor:
    return boxes * boxes.new_tensor([new[1] / old[1], new[0] / old[0]] * 2)


def batch_format(model: Detector, config: InputConfig) -> dict[str, Any]:
    """`BatchPhysAug`'s arguments for normalising and padding this model's input."""
    step = config.long_side if config.square else SIZE_STEP
    mean, std = model.backbone.mean, model.backbone.std
    return {"mean": mean, "std": std, "size_divisible": step, "channels_last": True}
