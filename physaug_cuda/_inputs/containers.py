"""Opens the things that hold an image as [..., C, H, W] tensors, and closes them again."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from physaug_cuda._backend.dtypes import FLOATS, FULL_SCALE
from physaug_cuda._inputs import pil, tensors

Rewrap = Callable[[Tensor], Any]


def unwrap(image: Any) -> tuple[Tensor, Rewrap]:
    """A checked tensor of the image, and the function that gives a result the image's own type."""
    if isinstance(image, Tensor):
        tensor, rewrap = _from_tensor(image)
        tensors.check_images(tensor)
        tensors.check_channels_first(tensor)
        return tensor, rewrap
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, Image.Image):
        array, to_pil = pil.unwrap(image)
        tensor, to_array = _from_array(array)
        return tensor, lambda result: to_pil(to_array(result))
    raise TypeError(
        f"an image must be a tensor, a NumPy array or a PIL image, got {type(image).__name__}"
    )


def frames_per_draw(image: Any, unwrapped: Tensor, is_video: bool = False) -> int:
    """The frames of a video share a draw; every other image has its own."""
    # Compiling on torch 2.11 recurses for ever on the shape of the video itself.
    return max(unwrapped.shape[-4], 1) if is_video or is_tv_tensor(image, "Video") else 1


def draw_count(image: Any, unwrapped: Tensor, is_video: bool = False) -> int:
    if unwrapped.ndim == 3:
        return 1
    return math.prod(unwrapped.shape[:-3]) // frames_per_draw(image, unwrapped, is_video)


def is_tv_tensor(image: Any, kind: str) -> bool:
    if type(image) is Tensor:
        return False
    # Whoever holds a TVTensor has imported torchvision; nobody else should pay for that.
    tv_tensors = sys.modules.get("torchvision.tv_tensors")
    return tv_tensors is not None and isinstance(image, getattr(tv_tensors, kind))


def _from_tensor(image: Tensor) -> tuple[Tensor, Rewrap]:
    if not is_tv_tensor(image, "TVTensor"):
        return image, lambda result: result
    from torchvision import tv_tensors

    return image.as_subclass(Tensor), lambda result: tv_tensors.wrap(result, like=image)


def has_image_dtype(array: Any) -> bool:
    """For a tensor, or an array of any library. They share no dtype but its name."""
    if isinstance(array, Tensor):
        return array.dtype in FULL_SCALE or array.dtype in FLOATS
    if isinstance(array, np.ndarray):
        return array.dtype.char in "BHefd"
    return any(name in str(array.dtype) for name in ("uint8", "uint16", "float"))


def _from_array(image: np.ndarray) -> tuple[Tensor, Rewrap]:
    if not has_image_dtype(image):
        raise tensors.unsupported_dtype(image.dtype)
    if image.dtype.char == "H" and not hasattr(torch, "uint16"):
        raise TypeError("16-bit images need torch 2.3 or later. Convert to float32 in 0..1.")
    tensors.check_channels_last(image.shape)
    tensor = channels_first(image)
    tensors.check_images(tensor)

    def to_array(result: Tensor) -> np.ndarray:
        array = result.numpy()
        array = array[0] if image.ndim == 2 else array.transpose(1, 2, 0)
        dtype = array.dtype.newbyteorder(image.dtype.byteorder)
        if type(image) is np.ndarray:
            return array.astype(dtype, copy=False)
        twin = image.astype(dtype)  # a copy is how a subclass hands on its attributes and mask
        np.copyto(np.asarray(twin), array)
        return twin

    return tensor, to_array


def channels_first(array: np.ndarray) -> Tensor:
    """A [C, H, W] tensor of an [H, W, C] or [H, W] array. It must only be read."""
    array, size = np.asarray(array), array.itemsize
    usable = array.dtype.isnative and array.flags.aligned
    if not usable or any(stride < 0 or stride % size for stride in array.strides):
        array = np.array(array, array.dtype.newbyteorder("="), order="K")
    elif not array.flags.writeable:
        array = np.asarray(_WritableAlias(array))
    return torch.from_numpy(array[None] if array.ndim == 2 else array.transpose(2, 0, 1))


class _WritableAlias:
    """Spares a read-only array a copy: torch warns about one even if it is never written."""

    def __init__(self, array: np.ndarray) -> None:
        self._owner = array
        interface = array.__array_interface__
        self.__array_interface__ = {**interface, "data": (interface["data"][0], False)}
