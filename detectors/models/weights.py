"""Reads weights from torch's, safetensors' and Darknet's files, and runs no code in them."""

import pickle
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from detectors.files.reading import file_within
from physaug_cuda.io import InputError, is_plain_tensor, load_archive

_LARGEST_FILE = 64 << 30

DARKNET_NAME = "darknet53"
DARKNET_SLOPE = 0.1
WHERE_TO_GET = "Darknet's files are at pjreddie.com/darknet/yolo."

_LARGEST_DARKNET_FILE = 1 << 30


def read_plain(path: Path) -> Any:
    """A file of `torch.save`, or a `.safetensors` one."""
    file_within(path, _LARGEST_FILE)
    try:
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        with path.open("rb") as file:
            return load_archive(file, unchecked_format=True)
    except (FileNotFoundError, PermissionError):  # safetensors calls both the first
        problem = "permission denied"
    except pickle.UnpicklingError:
        problem = "it holds more than tensors and plain data, or is not a file of torch.save"
    except Exception:  # a damaged archive fails in many ways
        problem = "it is damaged or cut short"
    raise InputError(f"cannot read {path}: {problem}")


def read_tensors(path: Path) -> dict[str, Tensor]:
    return tensors_in(read_plain(path), path)


def tensors_in(found: Any, path: Path) -> dict[str, Tensor]:
    """A state dict, also where a training checkpoint wraps it."""
    if isinstance(found, dict):
        found = found.get("model", found.get("state_dict", found))
    named = isinstance(found, dict) and all(isinstance(name, str) for name in found)
    if not named or not all(map(is_plain_tensor, found.values())):
        raise InputError(f"{path} holds no state dict of tensors")
    return found


def require_tensors(wanted: Mapping[str, Tensor], found: Mapping[str, Tensor], source: str) -> None:
    """Refuses weights that would leave a part of the model at its random start."""
    for name, tensor in wanted.items():
        if name not in found and name.endswith("num_batches_tracked"):
            continue
        if name not in found:
            raise InputError(f"{source} is for another model: it has no tensor {name}")
        if found[name].shape != tensor.shape:
            raise InputError(
                f"{source} is for another model: its {name} has shape "
                f"{list(found[name].shape)}, not {list(tensor.shape)}"
            )
        if found[name].isnan().any():
            raise InputError(f"{source} is damaged: its {name} holds NaN")


def load_darknet_backbone(body: nn.Module, path: Path) -> None:
    """The backbone comes first in every file that holds it, whatever follows."""
    _fill(list(_in_darknets_order(body)), _read_darknet(path), path)


def load_darknet_detector(body: nn.Module, heads: nn.Module, path: Path) -> None:
    """A whole YOLOv3. Its output layers are left out if it has another number of classes."""
    values, tensors = _read_darknet(path), [*_in_darknets_order(body), *_in_darknets_order(heads)]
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


def _in_darknets_order(network: nn.Module) -> Iterator[Tensor]:
    layers = [x for x in network.modules() if isinstance(x, nn.Conv2d | nn.BatchNorm2d)]
    for layer, following in zip(layers, [*layers[1:], None], strict=True):
        if isinstance(layer, nn.Conv2d):
            if isinstance(following, nn.BatchNorm2d):
                names = "bias", "weight", "running_mean", "running_var"
                yield from (getattr(following, name) for name in names)
            elif layer.bias is not None:
                yield layer.bias
            yield layer.weight


def _read_darknet(path: Path) -> Tensor:
    """A header, then the floats of each convolution in the order that they run."""
    try:
        size = path.stat().st_size
        with file_within(path, _LARGEST_DARKNET_FILE).open("rb") as file:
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
