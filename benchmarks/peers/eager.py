"""The operators in eager torch, working in place wherever that saves a temporary."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from benchmarks.images import full_scale
from benchmarks.peers import torch_filters
from benchmarks.peers.draws import Tables
from benchmarks.peers.fused import Levels, Noise, extremes_of, fold, noise_like


def store(out: Tensor, result: Tensor) -> Tensor:
    """On a CPU, stacking interleaves planes faster than a strided copy."""
    if out.stride(-1) != 1 and result.stride(-1) == 1 and not out.is_cuda:
        torch.stack(result.to(out.dtype).unbind(1), dim=-1, out=out.permute(0, 2, 3, 1))
        return out
    return out.copy_(result)


def augment(
    correlation: Callable[[Tensor, Tensor], Tensor],
    out: Tensor,
    images: Tensor,
    tables: Tables,
    levels: Levels,
    noise: Noise,
) -> None:
    folded = fold(tables, levels, images.dtype, out.dtype)
    work = correlation(images, folded.kernel).contiguous().abs_()
    gain, offset = folded.stretch(extremes_of(work))
    work.mul_(gain).add_(offset)
    if (normal := noise_like(noise, work)) is None:
        work.flatten(0, 1).baddbmm_(folded.rows.flatten(0, 1), folded.columns.flatten(0, 1))
    else:
        work.addcmul_(folded.rows @ folded.columns, normal)
    store(out, work.clamp_(folded.low, folded.high))


def waves(tables: Tables, noise: Noise) -> Tensor:
    field = torch.as_tensor(tables.rows) @ torch.as_tensor(tables.columns)
    normal = noise_like(noise, field)
    return field if normal is None else field.mul_(normal)


def correlate(out: Tensor, images: Tensor, kernel: Tensor) -> Tensor:
    """Leaves `out` untouched if conv2d's own result already has its type and layout."""
    result = torch_filters.conv2d(images, kernel)
    fits = (result.dtype, result.stride(-1)) == (out.dtype, out.stride(-1))
    return result if fits else store(out, result)


def blend(images: Tensor, transmission: Tensor, airlight: Tensor) -> Tensor:
    light = airlight * full_scale(images.dtype)
    if images.dtype == light.dtype:
        return torch.lerp(light, images, transmission, out=torch.empty_like(images))
    work = images.to(light.dtype)
    torch.lerp(light, work, transmission, out=work)
    return (work if images.is_floating_point() else work.round_()).to(images.dtype)


def normalise(out: Tensor, images: Tensor, levels: Levels) -> None:
    work = out.copy_(images) if out.dtype == torch.float32 else images.float()
    work.mul_(levels.scale / full_scale(images.dtype)).add_(levels.shift)
    if work is not out:
        out.copy_(work)
