"""The checks on an image tensor, and its axes."""

from __future__ import annotations

import torch
from torch import Tensor

from physaug_cuda._backend.dtypes import FLOATS, FULL_SCALE
from physaug_cuda._backend.limits import check_image_size


def colour_count(channels: int, alpha: bool = True) -> int:
    """Without the last of two or four channels, which is `alpha`."""
    return channels - 1 if alpha and channels in (2, 4) else channels


def unsupported_dtype(dtype: object) -> TypeError:
    return TypeError(
        f"an image must be uint8, uint16, float16, bfloat16, float32 or float64, got {dtype}"
    )


def check_images(images: Tensor) -> None:
    if images.dtype not in FULL_SCALE and images.dtype not in FLOATS:
        raise unsupported_dtype(images.dtype)
    if images.is_nested or images.layout != torch.strided:
        raise TypeError("an image tensor must be dense. Pass images of different sizes as a list.")
    if images.ndim < 3:
        raise ValueError(
            f"an image tensor must have shape [..., C, H, W], got {list(images.shape)}. "
            "For a grey image, add the channel axis with image[None]."
        )
    *_, channels, height, width = images.shape  # quicker than a slice of it
    if channels == 0 or height == 0 or width == 0:
        raise ValueError(f"an image needs a channel and a pixel, got shape {list(images.shape)}")
    check_image_size(channels, height, width)


def looks_transposed(channels: int, middle: int, other_end: int) -> bool:
    """Whether the axis at the other end is far likelier to be the channels."""
    return channels > 4 and middle > 4 and other_end in (1, 3, 4)


def check_channels_first(images: Tensor) -> None:
    shape = images.shape
    if looks_transposed(shape[-3], shape[-2], shape[-1]):
        raise ValueError(
            f"an image tensor must have shape [..., C, H, W], but {list(images.shape)} looks like "
            "[..., H, W, C]. Pass image.movedim(-1, -3), which copies nothing."
        )


def check_channels_last(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or (len(shape) == 3 and looks_transposed(*shape[::-1])):
        raise ValueError(f"an image array must have shape [H, W, C] or [H, W], got {list(shape)}")


def as_batch(images: Tensor) -> Tensor:
    """[..., C, H, W] as [N, C, H, W]."""
    return images[None] if images.ndim == 3 else images.flatten(0, -4)


def shaped_like(batch: Tensor, images: Tensor) -> Tensor:
    """The reverse of `as_batch`."""
    if images.ndim <= 4:
        return batch[0] if images.ndim == 3 else batch
    # Leading axes that could not be merged were copied into another layout.
    result, like = batch.view(images.shape), torch.empty_like(images, dtype=batch.dtype)
    return result if result.stride() == like.stride() else like.copy_(result)
