"""The dtypes that images can have, and those that the kernels compute in."""

from __future__ import annotations

import torch

# torch has had uint16 since 2.3.
FULL_SCALE = {torch.uint8: 255, getattr(torch, "uint16", None): 65535}
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def full_scale(dtype: torch.dtype) -> int:
    return FULL_SCALE.get(dtype, 1)


def real_dtype(dtype: torch.dtype) -> torch.dtype:
    """The type in which the filter and the blend compute."""
    return torch.float64 if dtype == torch.float64 else torch.float32


def filtered_dtype(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point else torch.float32
