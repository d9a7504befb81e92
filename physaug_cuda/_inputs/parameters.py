"""Turns what a caller gives as a parameter into a tensor, with its gradient intact."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from physaug_cuda._backend.tracing import is_compiling
from physaug_cuda._inputs import dlpack


def as_tensor(value: Any, dtype: torch.dtype = torch.float32) -> Tensor:
    """Unlike torch.as_tensor, takes any array, and neither detaches nor moves a tensor."""
    if isinstance(value, Tensor):
        return value if value.dtype == dtype else value.to(dtype)
    if isinstance(value, np.ndarray):
        return torch.from_numpy(np.array(value, value.dtype.newbyteorder("="), order="C")).to(dtype)
    if dlpack.is_foreign(value):
        return dlpack.copy_of(value, dtype)
    if isinstance(value, list | tuple) and not _is_numbers(value):
        parts = [as_tensor(item, dtype) for item in value]
        devices = [part.device for part in parts if not part.is_cpu] or [parts[0].device]
        return torch.stack([send(part, devices[0]) for part in parts])
    return torch.tensor(value, dtype=dtype, device="cpu")


def _is_numbers(value: Any) -> bool:
    """Whether nested lists hold nothing but Python's numbers."""
    if isinstance(value, list | tuple):
        return all(isinstance(x, float | int) or _is_numbers(x) for x in value)
    return False


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Moves a tensor without making the host wait, where that is safe."""
    if tensor.device == device:
        return tensor
    if device.type == "cuda" and tensor.is_cpu and _is_capturing() and not tensor.is_pinned():
        # torch 2.10 would let the graph copy from this memory again after it has been freed.
        raise RuntimeError("in a CUDA graph, parameters must be numbers or tensors on the GPU")
    return tensor.to(device, non_blocking=device.type == "cuda")


def _is_capturing() -> bool:
    is_started = not is_compiling() and torch.cuda.is_initialized()
    return is_started and torch.cuda.is_current_stream_capturing()


def parameter(
    name: str,
    value: Any,
    shape: tuple[int, ...],
    device: torch.device,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """`value` as a tensor of exactly this shape, which a single number fills."""
    if isinstance(value, int | float):
        return torch.full(shape, value, dtype=dtype, device=device)
    tensor = send(as_tensor(value, dtype), device)
    if tensor.ndim == 0:
        return tensor.repeat(shape)
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, got {list(tensor.shape)}")
    return tensor
