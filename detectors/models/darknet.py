"""Darknet's weight files: a header, then the floats of each convolution in the order they run."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from detectors.files.reading import file_within
from physaug_cuda.io import InputError

NAME = "darknet53"
SLOPE = 0.1
WHERE_TO_GET = "Darknet's files are at pjreddie.com/darknet/yolo."

_LARGEST_FILE = 1 << 30


def load_backbone(body: nn.Module, path: Path) -> None:
    """The backbone comes first in every file that holds it, whatever follows."""
    _fill(list(_tensors(body)), _read(path), path)


def load_detector(body: nn.Module, heads: nn.Module, path: Path) -> None:
    """A whole YOLOv3. Its output layers are left out if it has another number of classes."""
    values, tensors = _read(path), [*_tensors(body), *_tensors(heads)]
    outputs = [x for x in heads.modules() if isinstance(x, nn.Conv2d) and x.bias is not None]
    per_class = sum(3 * (output.in_channels + 1) for output in outputs)
    more_classes, rest = divmod(len(values) - sum(x.numel() for x in tensors), per_class)
    channels = outputs[0].out_channels + 3 * more_classes
    if rest or channels < 3 * 6:
        raise InputError(
            f"{path} is not a whole YOLOv3 of this width. A backbone's file is backbone.weights."
        )
    if more_classes:
        unwanted = {id(x) for output in outputs for x in output.parameters()}
        tensors = [torch.empty(channels, *x.shape[1:]) if id(x) in unwanted else x for x in tensors]
    _fill(tensors, values, path)


def _tensors(network: nn.Module) -> Iterator[Tensor]:
    layers = [x for x in network.modules() if isinstance(x, nn.Conv2d | nn.BatchNorm2d)]
    for layer, following in zip(layers, [*layers[1:], None], strict=True):
        if isinstance(layer, nn.Conv2d):
            if isinstance(following, nn.BatchNorm2d):
                names = "bias", "weight", "running_mean", "running_var"
                yield from (getattr(following, name) for name in names)
            elif layer.bias is not None:
                yield layer.bias
            yield layer.weight


def _read(path: Path) -> Tensor:
    try:
        size = path.stat().st_size
        with file_within(path, _LARGEST_FILE).open("rb") as file:
            major, minor, _ = struct.unpack("<3i", file.read(12).ljust(12, b"\xff"))
            if not (0 <= major < 1000 and 0 <= minor < 1000) or size % 4:
                raise InputError(f"{path} is not a Darknet weight file, or is cut short")
            # The count of images seen grew to 64 bits in version 0.2.
            file.read(8 if (major, minor) >= (0, 2) else 4)
            return torch.from_numpy(np.fromfile(file, "<f4"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. {WHERE_TO_GET}") from None


@torch.no_grad()
def _fill(tensors: list[Tensor], values: Tensor, path: Path) -> None:
    sizes = [tensor.numel() for tensor in tensors]
    if len(values) < sum(sizes):
        raise InputError(f"{path} holds {len(values):,} values, but the model has {sum(sizes):,}")
    values = values[: sum(sizes)]
    if not values.isfinite().all():
        raise InputError(f"{path} is damaged: it holds values that are not finite")
    for tensor, part in zip(tensors, values.split(sizes), strict=True):
        tensor.copy_(part.view(tensor.shape))
