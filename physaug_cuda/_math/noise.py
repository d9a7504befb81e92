"""The reference's per-pixel noise, in plain torch: the twin of csrc/math/random.h."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_WORD = 0xFFFFFFFF


def philox(counter: Sequence[Tensor], seed: Tensor) -> list[Tensor]:
    """Philox4x32-10, on 32-bit words that are held in int64."""
    a, b, c, d = counter
    key_low, key_high = seed & _WORD, (seed >> 32) & _WORD
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57  # these wrap, and keep all 64 bits
        a, c = ((second >> 32) ^ b ^ key_low) & _WORD, ((first >> 32) ^ d ^ key_high) & _WORD
        b, d = second & _WORD, first & _WORD
        key_low, key_high = key_low + 0x9E3779B9, key_high + 0xBB67AE85
    return [a, b, c, d]


def pixel_noise(seed: Tensor, shape: Sequence[int]) -> Tensor:
    """Standard normal values, [N, P, C, H, W]. One counter serves four rows of a column."""
    particles, channels, height, width = shape
    sizes = (particles, channels, -(-height // 4), width)
    axes = [torch.arange(size, device=seed.device) for size in sizes]
    particle, channel, block, column = torch.meshgrid(*axes, indexing="ij")
    words = philox((column, block, channel, particle), seed.view(-1, 1, 1, 1, 1))
    rows = []
    for radius_bits, phase_bits in (words[:2], words[2:]):  # Box–Muller
        radius = (-2 * (((radius_bits >> 8) + 1).double() / 2**24).log()).sqrt()
        phase = phase_bits.double() * (2 * math.pi / 2**32)
        rows += [radius * phase.cos(), radius * phase.sin()]
    return torch.stack(rows, dim=-2).flatten(-3, -2)[..., :height, :]
