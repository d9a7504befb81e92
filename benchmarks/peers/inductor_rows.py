"""torch.compile on interleaved images as they lie, seen as one channel with rows of W·C values.

Left to itself the CPU back end vectorises over the three channels, and wastes most of each vector.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.case import Case
from benchmarks.peers import inductor, torch_filters
from benchmarks.peers.draws import CHANNELS, Tables
from benchmarks.peers.fused import Extremes, Levels, Noise, fold
from benchmarks.peers.inductor import compiled, noise_for, outer_sum


def suits(case: Case) -> bool:
    return case.interleaved and case.device == "cpu" and case.dtype != "uint16"


def _rows(images: Tensor) -> Tensor:
    """[N, C, H, W] as [N, 1, H, W·C]."""
    return images.permute(0, 2, 3, 1).flatten(2)[:, None]


def _along_row(per_channel: Tensor, width: int) -> Tensor:
    """[..., C, 1, 1] as [..., 1, 1, W·C]."""
    return per_channel.movedim(-3, -1).tile(width)


def _padded(images: Tensor, kernel: Tensor) -> Tensor:
    radius = kernel.shape[-1] // 2
    padded = functional.pad(_rows(images), [radius * CHANNELS] * 2 + [radius] * 2)
    return padded.to(inductor.readable(images))


def _correlate(out: Tensor, source: Tensor, kernel: Tensor) -> None:
    out.copy_(torch_filters.slices(source, kernel, CHANNELS))


def correlate(out: Tensor, images: Tensor, kernel: Tensor) -> Tensor:
    compiled(_correlate)(_rows(out), _padded(images, kernel), kernel)
    return out


def _first_pass(source: Tensor, kernel: Tensor) -> tuple[Tensor, Extremes]:
    magnitude = torch_filters.slices(source, kernel, CHANNELS).abs()
    shape = len(source), -1, CHANNELS, 1, 1
    return magnitude, (magnitude.amin(2).view(shape).amin(1), magnitude.amax(2).view(shape).amax(1))


def _second_pass(
    out: Tensor,
    magnitude: Tensor,
    lines: list[Tensor],
    rows: Tensor,
    columns: Tensor,
    noise: Noise | Tensor,
) -> None:
    gain, offset, low, high = lines
    out.copy_((magnitude * gain + offset + outer_sum(rows, columns, noise)).clamp(low, high))


def augment(out: Tensor, images: Tensor, tables: Tables, levels: Levels, noise: Noise) -> None:
    folded, (count, _, height, width) = fold(tables, levels, images.dtype, out.dtype), out.shape
    magnitude, extremes = compiled(_first_pass)(_padded(images, folded.kernel), folded.kernel)
    per_channel = *folded.stretch(extremes), folded.low, folded.high
    lines = [_along_row(each, width) for each in per_channel]
    # Each channel keeps its own outer products, whose columns are zero at the others' values.
    rows = folded.rows.transpose(1, 2).reshape(count, 1, height, -1)
    columns = torch.diag_embed(folded.columns.movedim(1, -1), dim1=1, dim2=-1)
    columns = columns.reshape(count, 1, -1, width * CHANNELS)
    normal = noise_for(noise, rows, columns)
    compiled(_second_pass)(_rows(out), magnitude, lines, rows, columns, normal)


def normalise(out: Tensor, images: Tensor, levels: Levels) -> None:
    lines = Levels(*(_along_row(each, out.shape[-1]) for each in levels))
    inductor.normalise(_rows(out), _rows(images), lines)
