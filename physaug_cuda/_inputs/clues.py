"""What the type, the name, the dtype and the shape of an array say of it. Values are not read."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from PIL import Image
from torch import Tensor

from physaug_cuda._inputs.containers import has_image_dtype, is_tv_tensor
from physaug_cuda._inputs.nests import Path

Role = Literal["image", "label", None]

_IMAGE_WORDS = {"image", "img", "rgb", "bgr", "photo", "frame", "video", "pixel"}
_BESIDE_IMAGE_WORDS = {"left", "right", "input", "values", ""}
_LABEL_WORDS = {
    *("label", "target", "gt", "annotation", "instance", "weight", "heatmap"),
    *("mask", "seg", "segmentation", "semantic", "panoptic", "trimap", "matte", "alpha"),
    *("box", "boxes", "bbox", "bboxes", "keypoint", "landmark", "point", "polygon"),
    *("depth", "disparity", "flow", "normals"),
}
_NARROW = 8  # a row of a table holds a box with its class and score, or a point


def role_by_type(value: Any) -> Role:
    if not is_tv_tensor(value, "TVTensor"):
        return None
    return "image" if is_tv_tensor(value, "Image") or is_tv_tensor(value, "Video") else "label"


def role_by_name(path: Path) -> Role:
    """The innermost name that tells. All that lies within a label is a label."""
    names = [key for key in path if isinstance(key, str)]
    for outward, name in enumerate(reversed(names)):
        words = [word.rstrip("0123456789") for word in name.lower().replace("-", "_").split("_")]
        others = [word for word in words if not _is_among(word, _IMAGE_WORDS)]
        if len(others) < len(words):  # `image_embedding` and `target_image` tell nothing
            is_plain = outward == 0 and all(word in _BESIDE_IMAGE_WORDS for word in others)
            return "image" if is_plain else None
        if any(_is_among(word, _LABEL_WORDS) for word in words):
            return "label"
    return None


def _is_among(word: str, words: set[str]) -> bool:
    return word in words or word.removesuffix("s") in words


def axes(value: Any) -> int:
    return 2 if isinstance(value, Image.Image) else value.ndim


def could_be_image(value: Any) -> bool:
    if isinstance(value, Image.Image):
        return True
    if isinstance(value, Tensor) and (value.ndim < 3 or value.is_nested):
        return False
    return value.ndim >= 2 and has_image_dtype(value)


def is_table(value: Any) -> bool:
    """Whether it is shaped as boxes, keypoints or a camera's matrix are."""
    if isinstance(value, Image.Image) or "uint" in str(value.dtype):
        return False
    if value.ndim == 2:
        return min(value.shape) < _NARROW
    return value.shape[-1 if isinstance(value, Tensor) else -3] < _NARROW


def is_flat_table(value: Any) -> bool:
    """Class ids or boxes, which no batch of images holds."""
    return axes(value) < 2 or (axes(value) == 2 and is_table(value))


class Form(NamedTuple):
    """Of something that could be an image."""

    batch: tuple[int, ...]
    channels: int
    size: tuple[int, ...]
    bits: int  # of its values: 0 for a palette's indices, and 32 for any float


_BITS = {"1": 0, "P": 0, "PA": 0, "I": 16, "F": 32}


def form_of(value: Any) -> Form:
    if isinstance(value, Image.Image):
        bits = _BITS.get(value.mode.partition(";")[0], 8)
        return Form((), len(value.getbands()), value.size[::-1], bits)
    shape, dtype = tuple(value.shape), str(value.dtype)
    bits = 8 if "uint8" in dtype else 16 if "uint16" in dtype else 32
    if isinstance(value, Tensor):
        return Form(shape[:-3], shape[-3], shape[-2:], bits)
    shape += (1,) * (3 - len(shape))
    return Form(shape[:-3], shape[-1], shape[-3:-1], bits)
