"""The operators under torch.compile.

On a CPU the graph holds only the arithmetic on planes. Padding, interleaving, random numbers
and the scaling of the tables are all faster outside it. On a GPU all of them are compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.images import full_scale
from benchmarks.peers import torch_filters
from benchmarks.peers.draws import Tables
from benchmarks.peers.eager import store
from benchmarks.peers.fused import (
    Extremes,
    Folded,
    Levels,
    Noise,
    extremes_of,
    fold,
    half_level,
    noise_like,
)

_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_OPTIONS: dict[str, Any] = {
    # By default a long expression is cut in two, with an image-sized temporary between.
    "realize_acc_reads_threshold": 128,
    "realize_opcount_threshold": 512,
    "cpp.enable_floating_point_contract_flag": "fast",  # fused multiply-adds
}


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Specialised to each shape, for which dynamo's limit on recompiling is too low."""
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000
    return torch.compile(function, dynamic=False, fullgraph=True, options=_OPTIONS)


@contextmanager
def _vectorisable(out: Tensor) -> Iterator[Tensor]:
    """Stands in for an output that the CPU back end would write one element at a time."""
    is_uint16 = out.dtype == torch.uint16
    if out.is_cuda or (out.stride(-1) == 1 and not is_uint16):
        yield out
        return
    yield (planes := out.new_empty(out.shape, dtype=torch.int32 if is_uint16 else out.dtype))
    store(out, planes)


def readable(images: Tensor) -> torch.dtype:
    """The type to hand a graph. On a CPU it loads uint16 slowly, and uint8 without AVX-512."""
    slow = images.dtype == torch.uint16 or (images.dtype == torch.uint8 and not _HAS_AVX512)
    return torch.float32 if slow and not images.is_cuda else images.dtype


def _source(images: Tensor, kernel: Tensor) -> Tensor:
    if images.is_cuda:
        return images
    return torch_filters.padded(images, kernel.shape[-1], readable(images))


def _filtered(source: Tensor, kernel: Tensor) -> Tensor:
    if source.is_cuda:
        source = functional.pad(source.to(kernel.dtype), [kernel.shape[-1] // 2] * 4)
    return torch_filters.slices(source, kernel)


def noise_for(noise: Noise, rows: Tensor, columns: Tensor) -> Noise | Tensor:
    return noise if noise is None or rows.is_cuda else noise((*rows.shape[:-1], columns.shape[-1]))


def outer_sum(rows: Tensor, columns: Tensor, noise: Noise | Tensor) -> Tensor:
    """`rows @ columns`, spelled out so that the compiler fuses it with what follows."""
    first, *rest = (rows[..., k, None] * columns[..., k, None, :] for k in range(rows.shape[-1]))
    field = sum(rest, first)
    normal = noise if isinstance(noise, Tensor) else noise_like(noise, field)
    return field if normal is None else field * normal


def waves(tables: Tables, noise: Noise) -> Tensor:
    rows, columns = torch.as_tensor(tables.rows), torch.as_tensor(tables.columns)
    return compiled(outer_sum)(rows, columns, noise_for(noise, rows, columns))


def _first_pass(source: Tensor, kernel: Tensor) -> Extremes:
    return extremes_of(_filtered(source, kernel).abs())


def _augment(
    out: Tensor, source: Tensor, folded: Folded, noise: Noise | Tensor, extremes: Extremes | None
) -> None:
    magnitude = _filtered(source, folded.kernel).abs()
    gain, offset = folded.stretch(extremes or extremes_of(magnitude))
    field = outer_sum(folded.rows, folded.columns, noise)
    out.copy_((magnitude * gain + offset + field).clamp(folded.low, folded.high))


def augment(
    recompute: bool, out: Tensor, images: Tensor, tables: Tables, levels: Levels, noise: Noise
) -> None:
    """In one graph the compiler stores g. Given the extremes by another, it filters twice."""
    folded = (compiled(fold) if images.is_cuda else fold)(tables, levels, images.dtype, out.dtype)
    source, normal = _source(images, folded.kernel), noise_for(noise, folded.rows, folded.columns)
    extremes = compiled(_first_pass)(source, folded.kernel) if recompute else None
    with _vectorisable(out) as target:
        compiled(_augment)(target, source, folded, normal, extremes)


def _correlate(out: Tensor, source: Tensor, kernel: Tensor) -> None:
    out.copy_(_filtered(source, kernel))


def correlate(out: Tensor, images: Tensor, kernel: Tensor) -> Tensor:
    with _vectorisable(out) as target:
        compiled(_correlate)(target, _source(images, kernel), kernel)
    return out


def _blend(out: Tensor, images: Tensor, transmission: Tensor, light: Tensor, scale: int) -> None:
    mixed = images.to(light.dtype) * transmission + light * scale * (1 - transmission)
    out.copy_(mixed + half_level(out.dtype))


def blend(images: Tensor, transmission: Tensor, airlight: Tensor) -> Tensor:
    out = torch.empty_like(images)
    compiled(_blend)(out, images, transmission, airlight, full_scale(images.dtype))
    return out


def blend_cast_outside(images: Tensor, transmission: Tensor, airlight: Tensor) -> Tensor:
    out, source = torch.empty_like(images), images.to(readable(images))
    with _vectorisable(out) as target:
        compiled(_blend)(target, source, transmission, airlight, full_scale(images.dtype))
    return out


def _normalise(out: Tensor, images: Tensor, levels: Levels) -> None:
    out.copy_(images * (levels.scale * (1 / full_scale(images.dtype))) + levels.shift)


def normalise(out: Tensor, images: Tensor, levels: Levels) -> None:
    compiled(_normalise)(out, images, levels)
