"""PhysAug with given parameters, and its three building blocks. None of these draws anything."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from physaug_cuda import _fused, reference
from physaug_cuda._backend import operators
from physaug_cuda._backend.dtypes import filtered_dtype, real_dtype
from physaug_cuda._backend.filter import filter_batch
from physaug_cuda._backend.limits import check_draw_size, check_image_size, check_waves_size
from physaug_cuda._backend.threads import cast
from physaug_cuda._backend.tracing import needs_grad
from physaug_cuda._inputs import dlpack
from physaug_cuda._inputs.containers import channels_first, frames_per_draw, unwrap
from physaug_cuda._inputs.parameters import as_tensor, parameter, send
from physaug_cuda._inputs.rule import refuse_labels
from physaug_cuda._inputs.tensors import as_batch, shaped_like
from physaug_cuda.params import Params


class SupportsDLPack(Protocol):
    """A tensor, or an array of NumPy, CuPy or the like."""

    def __dlpack__(self) -> Any: ...


AnyImage = TypeVar("AnyImage", bound=SupportsDLPack | Image.Image)
Operand = SupportsDLPack | Sequence[float] | float


@operators.eager_on_old_torch
def physaug(
    images: AnyImage, params: Params, backend: Literal["auto", "native", "reference"] = "auto"
) -> AnyImage:
    """Augments each image with its own parameters, and keeps its type, dtype and layout.

    "auto" runs the native kernels, or the reference where a gradient is needed.
    """
    _require_choice("backend", backend, ("auto", "native", "reference"))
    if dlpack.is_foreign(images):
        return dlpack.apply(lambda x: physaug(x, params, backend), images, uses_tensors=True)
    refuse_labels([images])
    tensor, rewrap = unwrap(images)
    count, channels = math.prod(tensor.shape[:-3]), tensor.shape[-3]
    packed = _fused.pack_for(
        params, count, channels, tensor.device, frames_per_draw(images, tensor)
    )
    if backend != "reference":
        operators.require_kernels(tensor.device)
    if needs_grad(packed.records):
        _require_differentiable(images, tensor.dtype)
    return rewrap(_fused.augment(tensor, packed, backend))


@operators.eager_on_old_torch
def planar_waves(
    frequency: Tensor,
    angle: Tensor,
    strength: Tensor,
    size: Sequence[int],
    *,
    center: Tensor | None = None,
    depth: Tensor | float | None = None,
    seed: Tensor | None = None,
) -> Tensor:
    """The occlusion field: a float32 [N, C, H, W] sum of [N, P, C] waves, for `size` = (H, W).

    `center` [N, 2] and `depth` [N] together put it under the mask. `seed` [N] adds the noise.
    """
    frequency = as_tensor(frequency)
    shape, device = frequency.shape, frequency.device
    if len(shape) != 3:
        raise ValueError(f"frequency must have shape [N, P, C], got {list(shape)}")
    operators.require_kernels(device)
    if not isinstance(size, Sequence) or len(size) != 2 or not all(map(_is_length, size)):
        raise ValueError(f"size must be (H, W), two integers of at least 1, got {size!r}")
    if (center is None) != (depth is None):
        raise ValueError("the mask needs both center and depth")
    check_draw_size(channels=shape[2], particles=shape[1])
    check_image_size(shape[2], *size)
    check_waves_size(shape[1], *size)

    def table(name: str, value: Any, *rest: int, dtype: torch.dtype = torch.float32) -> Any:
        if value is None:
            return None
        return parameter(name, value, (shape[0], *rest), device, dtype).contiguous()

    waves = (
        frequency.contiguous(),
        table("angle", angle, *shape[1:]),
        table("strength", strength, *shape[1:]),
    )
    centers, depths = table("center", center, 2), table("depth", depth)
    seeds = table("seed", seed, dtype=torch.int64)
    if needs_grad(*waves, centers, depths):
        return reference.planar_waves(*waves, size, center=centers, depth=depths, seed=seeds)
    out = frequency.new_empty((shape[0], shape[2], *size))
    return operators.call("planar_waves", out, *waves, centers, depths, seeds)


@operators.eager_on_old_torch
def random_filter(
    images: AnyImage, kernel: Tensor, method: Literal["auto", "direct", "fft"] = "auto"
) -> AnyImage:
    """Cross-correlates each image, padded with zeros, with its own [n, n] kernel of [N, n, n].

    One [n, n] kernel serves all images. Integer images count as 0..1 and give float32.
    """
    _require_choice("method", method, ("auto", "direct", "fft"))
    if dlpack.is_foreign(images):
        return dlpack.apply(lambda x: random_filter(x, kernel, method), images, uses_tensors=True)
    if isinstance(images, Image.Image):
        raise TypeError("a PIL image cannot hold a filter's result. Pass numpy.asarray(image).")
    tensor, rewrap = unwrap(images)
    operators.require_kernels(tensor.device)
    batch = as_batch(tensor)
    kernels = send(as_tensor(kernel, real_dtype(tensor.dtype)), tensor.device)
    given, size = list(kernels.shape), kernels.shape[-1] if kernels.ndim else 0
    if size % 2 == 0 or given not in ([size, size], [batch.shape[0], size, size]):
        raise ValueError(
            f"kernel must have shape [{batch.shape[0]}, n, n] or [n, n] with n odd, got {given}"
        )
    check_draw_size(kernel_size=size)
    if len(given) == 2:
        kernels = kernels.expand(batch.shape[0], size, size)
    if needs_grad(tensor, kernels):
        _require_differentiable(images, filtered_dtype(tensor.dtype))
        return rewrap(reference.random_filter(tensor, kernels))
    return rewrap(shaped_like(filter_batch(batch, kernels, method), tensor))


@operators.eager_on_old_torch
def atmospheric_blend(images: AnyImage, transmission: Operand, airlight: Operand) -> AnyImage:
    """J·t + A·(1 − t), with the airlight A on the 0..1 scale whatever the images' dtype.

    An operand is a number, a list with a number for each channel, an [H, W] or [H, W, C] array,
    or a tensor that broadcasts to [..., C, H, W].
    """
    if dlpack.is_foreign(images):
        return dlpack.apply(
            lambda x: atmospheric_blend(x, transmission, airlight), images, uses_tensors=True
        )
    tensor, rewrap = unwrap(images)
    operators.require_kernels(tensor.device)
    operands = [
        _operand("transmission", transmission, tensor),
        _operand("airlight", airlight, tensor),
    ]
    if needs_grad(tensor, *operands):
        _require_differentiable(images, tensor.dtype)
        return rewrap(reference.atmospheric_blend(tensor, *operands))
    if tensor.ndim <= 4:  # the operator adds the missing leading axes itself
        return rewrap(
            operators.call("atmospheric_blend", torch.empty_like(tensor), tensor, *operands)
        )
    operands = [
        each.expand(*tensor.shape[:-3], *((1, 1, 1, *each.shape)[-3:])) for each in operands
    ]
    batch = as_batch(tensor)
    out = operators.call(
        "atmospheric_blend", torch.empty_like(batch), batch, *map(as_batch, operands)
    )
    return rewrap(shaped_like(out, tensor))


def _operand(name: str, value: Operand, images: Tensor) -> Tensor:
    """A tensor that broadcasts to the images, on their device, in a dtype that kernels read."""
    real = real_dtype(images.dtype)
    if isinstance(value, Tensor):
        tensor = value if type(value) is Tensor else value.as_subclass(Tensor)
    elif isinstance(value, int | float):
        tensor = images.new_full((), value, dtype=real)
    elif isinstance(value, np.ndarray) and value.ndim in (2, 3):
        tensor = channels_first(value)
    else:
        tensor = as_tensor(value, real)
        if tensor.ndim == 3 and dlpack.is_foreign(value):
            tensor = tensor.permute(2, 0, 1)
        tensor = tensor[:, None, None] if tensor.ndim == 1 else tensor
    shape, full = tensor.shape, images.shape
    fits = len(shape) <= len(full)
    for axis in range(-len(shape), 0):
        fits = fits and (shape[axis] == 1 or shape[axis] == full[axis])
    if not fits:
        raise ValueError(
            f"{name} of shape {list(shape)} does not broadcast to the images' {list(full)}. Per "
            "image is [N, 1, 1, 1], per channel [C, 1, 1], and per pixel [H, W] or [N, 1, H, W]."
        )
    if tensor.dtype != real and (tensor.dtype != images.dtype or not tensor.is_floating_point()):
        tensor = cast(tensor, real)
    return send(tensor, images.device)


def _is_length(value: Any) -> bool:
    return isinstance(value, int | np.integer | torch.SymInt) and bool(value >= 1)


def _require_differentiable(images: Any, result: torch.dtype) -> None:
    if not (isinstance(images, Tensor) and result.is_floating_point):
        raise RuntimeError(
            "a parameter requires grad, but an integer, NumPy or PIL image cannot carry a "
            "gradient. Pass a float tensor, or detach the parameter."
        )


def _require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
