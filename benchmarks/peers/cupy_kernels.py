"""The operators as CuPy ElementwiseKernels, with every size and stride compiled in.

CuPy's own broadcasting divides in 64 bits for each axis, so the kernels index flat arrays. All
image-sized memory comes from torch, where the peak is measured.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import torch
from torch import Tensor

from benchmarks.images import full_scale
from benchmarks.machine import cupy
from benchmarks.peers.draws import Tables
from benchmarks.peers.fused import Levels, Noise, noise_like

_TYPES = {
    torch.uint8: "uint8",
    torch.uint16: "uint16",
    torch.float16: "float16",
    torch.float32: "float32",
}
DTYPES = tuple(_TYPES.values())

_CORRELATE = """
    float value = 0;
    #pragma unroll
    for (int dy = -{radius}; dy <= {radius}; ++dy)
        #pragma unroll
        for (int dx = -{radius}; dx <= {radius}; ++dx)
            if (unsigned(y + dy) < H && unsigned(x + dx) < W)
                value += float(image[AT(image, y + dy, x + dx)])
                    * taps[AT(taps, dy + {radius}, dx + {radius})];
"""
_WAVES = """
    float value = 0;
    #pragma unroll
    for (int k = 0; k < {rank}; ++k) value += rows[AT(rows, y, k)] * columns[AT(columns, k, x)];
"""
_NOISE = "value *= noise[AT(noise, y, x)];"
_FINISH = """
    const float low = ONE(least), light = ONE(airlight);
    value += (magnitude[AT(magnitude, y, x)] - low) / (ONE(most) - low + 1e-5f) + light;
    value = fminf(fmaxf(value, light), 1.0f) * ONE(scale) + ONE(shift);
"""
_BLEND = """
    const float t = transmission[AT(transmission, y, x)];
    float value = float(image[AT(image, y, x)]) * t + ONE(airlight) * {scale} * (1 - t);
"""
_PREAMBLE = """
#define AT(a, y, x) (b * a##_b + c * a##_c + int(y) * a##_y + int(x) * a##_x)
#define ONE(a) a[AT(a, 0, 0)]
"""

Operand = tuple[str, torch.dtype, tuple[int, ...]]


@functools.cache
def _kernel(body: str, shape: torch.Size, interleaved: bool, operands: tuple[Operand, ...]) -> Any:
    """One thread for each element of `out`, the last operand, in the order of its memory."""
    sizes = dict(zip("bcyx", shape, strict=True))
    order = "byxc" if interleaved else "bcyx"
    lines = [f"const unsigned H = {shape[2]}, W = {shape[3]};"]
    for place, axis in enumerate(order):
        inner = math.prod(sizes[later] for later in order[place + 1 :])
        lines.append(f"const int {axis} = unsigned(i) / {inner}u % {sizes[axis]}u;")
    for name, _, strides in operands:
        lines += [f"const int {name}_{a} = {s};" for a, s in zip("bcyx", strides, strict=True)]
    rounding = "" if operands[-1][1].is_floating_point else " + 0.5f"
    lines += [body, f"out[AT(out, y, x)] = value{rounding};"]
    *inputs, output = (f"raw {_TYPES[dtype]} {name}" for name, dtype, _ in operands)
    source = "\n".join(lines)
    return cupy.ElementwiseKernel(", ".join(inputs), output, source, "peer", preamble=_PREAMBLE)


def _run(body: str, out: Tensor, **inputs: Tensor) -> Tensor:
    """Every operand has four axes, and one of length 1 broadcasts."""
    tensors = {**inputs, "out": out}
    operands = tuple(
        (
            name,
            each.dtype,
            tuple(s * (n > 1) for n, s in zip(each.shape, each.stride(), strict=True)),
        )
        for name, each in tensors.items()
    )
    kernel = _kernel(body, out.shape, out.stride(-1) != 1, operands)
    kernel(*map(_flat, tensors.values()), size=out.numel())
    return out


def _flat(tensor: Tensor) -> Any:
    """From the tensor's first element to the end of its storage, without a copy."""
    length = tensor.untyped_storage().nbytes() // tensor.itemsize - tensor.storage_offset()
    return cupy.asarray(tensor.as_strided((length,), (1,)))


def correlate(out: Tensor, images: Tensor, kernels: Tensor, then: str = "") -> Tensor:
    body = _CORRELATE.format(radius=kernels.shape[-1] // 2) + then
    return _run(body, out, image=images, taps=kernels[:, None])


def _waves(out: Tensor, tables: Tables, noise: Noise, then: str, **inputs: Tensor) -> Tensor:
    body = _WAVES.format(rank=tables.rows.shape[-1])
    if (normal := noise_like(noise, out)) is not None:
        body, inputs = body + _NOISE, {**inputs, "noise": normal}
    return _run(body + then, out, rows=tables.rows, columns=tables.columns, **inputs)


def waves(tables: Tables, noise: Noise) -> Tensor:
    out = tables.rows.new_empty(*tables.rows.shape[:-1], tables.columns.shape[-1])
    return _waves(out, tables, noise, "")


def augment(out: Tensor, images: Tensor, tables: Tables, levels: Levels, noise: Noise) -> None:
    magnitude = images.new_empty(images.shape, dtype=torch.float32)
    scale = 1 / full_scale(images.dtype)
    correlate(magnitude, images, tables.kernel, f"value = fabsf(value) * {scale!r}f;")
    # CuPy gives each result of a reduction one block, so the rows are reduced first.
    planes = cupy.asarray(magnitude)
    least = torch.from_dlpack(planes.min(axis=3).min(axis=2))[..., None, None]
    most = torch.from_dlpack(planes.max(axis=3).max(axis=2))[..., None, None]
    _waves(
        out,
        tables,
        noise,
        _FINISH,
        magnitude=magnitude,
        least=least,
        most=most,
        airlight=tables.airlight[:, None, None, None],
        scale=levels.scale[None],
        shift=levels.shift[None],
    )


def blend(images: Tensor, transmission: Tensor, airlight: Tensor) -> Tensor:
    body, out = _BLEND.format(scale=full_scale(images.dtype)), torch.empty_like(images)
    return _run(body, out, image=images, transmission=transmission, airlight=airlight)
