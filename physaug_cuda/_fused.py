"""Runs the fused operator, which every interface to PhysAug ends in."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from physaug_cuda import reference
from physaug_cuda._backend import operators
from physaug_cuda._backend.filter import filter_batch
from physaug_cuda._backend.limits import check_waves_size
from physaug_cuda._backend.threads import cast
from physaug_cuda._backend.tracing import is_compiling, needs_grad
from physaug_cuda._draws.records import Packed
from physaug_cuda._inputs.tensors import as_batch, colour_count, shaped_like
from physaug_cuda.params import Params


def run(
    out: Tensor,
    images: list[Tensor],
    packed: Packed | None,
    mean: Sequence[float] = (),
    std: Sequence[float] = (),
) -> Tensor:
    """Fills `out` from one batch or image, or from N images. With no `packed` it only converts.

    With fewer draws than images, each serves a clip. A channel that they leave out is alpha.
    """
    if packed is None:
        return operators.call("physaug", out, images, None, None, None, 0, 1, mean, std, 1, 0)
    records, seeds, (channels, particles, kernel_size, effects) = packed
    shape, frames, filtered = out.shape, 1, None
    if channels < shape[-3]:
        for part, draws in ((slice(0, -1), packed), (slice(-1, None), None)):
            scale = (mean[part], std[part]) if len(mean) > 1 else (mean, std)
            run(out[..., part, :, :], [image[..., part, :, :] for image in images], draws, *scale)
        return out
    if len(shape) == 4 and records.shape[0] != shape[0]:
        frames = shape[0] // records.shape[0]
        records, seeds, _ = packed = packed.repeated(frames)
    if kernel_size > operators.kernel_sizes(out).fused_up_to:
        filtered = filter_batch(as_batch(_filter_input(out, images)), packed.kernels())
    drawn = (records, seeds, filtered, particles, kernel_size)
    return operators.call("physaug", out, images, *drawn, mean, std, frames, effects)


def _filter_input(out: Tensor, images: list[Tensor]) -> Tensor:
    """The images as one batch of `out`'s shape, in a dtype that filters to float32."""
    batch = images[0]
    if batch.shape != out.shape:  # padding with zeros is what the filter does anyway
        batch = run(torch.empty_like(out, dtype=batch.dtype), images, None)
    return cast(batch, torch.float32) if batch.is_floating_point() else batch


def augment(images: Tensor, packed: Packed, backend: str = "auto") -> Tensor:
    """[..., C, H, W] images, in their own dtype and layout."""
    differentiable = needs_grad(images, packed.records)
    if backend == "reference" or (backend == "auto" and differentiable):
        check_waves_size(packed.layout.particles, *images.shape[-2:])
        judged = check_values(as_batch(images), packed)
        result = reference.physaug(images, Params.unpack(packed))
        if is_compiling() and result.is_floating_point():  # or the check is dropped as dead code
            result = result * judged.isfinite().all()
        return result
    if differentiable:
        raise RuntimeError("the native kernels have no gradient. Use backend='auto', or detach.")
    if images.ndim <= 4:
        return run(torch.empty_like(images), [images], packed)
    batch = as_batch(images)
    return shaped_like(run(torch.empty_like(batch), [batch], packed), images)


def check_values(batch: Tensor, packed: Packed | None = None) -> Tensor:
    """Has the CPU operator judge what other code is about to get, by the same rules."""
    extremes = batch.new_zeros((batch.shape[0], batch.shape[1], 1, 2), dtype=torch.float32)
    if batch.is_floating_point():
        ends = [batch.amin(dim=(2, 3)).float(), batch.amax(dim=(2, 3)).float()]
        extremes = torch.stack(ends, -1)[:, :, None]
    extremes = extremes.detach().cpu()
    if packed is not None:
        packed = Packed(packed.records.detach().cpu(), packed.seeds.cpu(), packed.layout)
    return run(torch.empty_like(extremes), [extremes], packed)


def pack_for(
    params: Params, count: int, channels: int, device: torch.device, frames: int = 1
) -> Packed:
    """For `count` images. Clips of several `frames` take one draw for each clip, or each frame.

    Alpha passes unless they were drawn for it too.
    """
    if not isinstance(params, Params):
        raise TypeError(f"params must be a Params, as from sample(), got {type(params).__name__}")
    packed = params.pack(device)
    drawn, colours = packed.seeds.shape[0], packed.layout.channels
    frames = 1 if drawn == count else frames
    if drawn * frames != count or colours not in (channels, colour_count(channels)):
        raise ValueError(
            f"params were drawn for {drawn} image(s) of {colours} channel(s), "
            f"but got {count} image(s) of {channels} channel(s)"
        )
    return packed
