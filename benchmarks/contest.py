"""The contenders for one case, and the check that each passes before it is timed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from benchmarks.images import as_batch, full_scale

OURS = "ours"

# The peers. Each may enter in several forms, and its fastest counts.
EAGER = "eager torch"
COMPILED = "torch.compile"
OPENCV = "OpenCV"
CUPY = "CuPy"
TORCH_FFT = "torch.fft"
PEERS = (EAGER, COMPILED, OPENCV, CUPY, TORCH_FFT)

# Yardsticks: timed alongside, but never the best peer.
COPY = "copy"
CANVAS = "canvas (our rewrite of the authors' method)"
COLOR_JITTER = "ColorJitter"
ONE_THREAD = "ours on one thread"
TENTH = "ours on a tenth of the pixels"
DIRECT = "ours, direct"
FFT = "ours, fft"
UNAUGMENTED = "no augmentation"
START_UP = "importing the package"

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Contender:
    name: str
    call: Callable[..., Any]
    check: Callable[[], None] | None  # None where there is no reference: the copy, ColorJitter
    form: str = ""
    threads: int | None = None  # if not the case's

    @property
    def label(self) -> str:
        return f"{self.name}: {self.form}" if self.form else self.name


@dataclass(frozen=True)
class Contest:
    contenders: list[Contender]
    read: int  # bytes, with each input counted once
    written: int


def exact(name: str, call: Callable[[], Any], expected: Tensor, form: str = "") -> Contender:
    """A contender that draws nothing, so the call that is timed is the one that is checked."""
    return Contender(name, call, lambda: require_close(call(), expected), form)


def with_copy(contenders: list[Contender], read: int, out: Tensor) -> Contest:
    """Adds a copy that moves as many bytes: the ratio of times is then the ratio of bandwidths."""
    source = torch.ones((read + out.nbytes) // 8, dtype=torch.float32, device=out.device)
    return Contest([*contenders, Contender(COPY, source.clone, None)], read, out.nbytes)


def require_close(image: Any, expected: Tensor) -> None:
    """The library's own promise: floats within 1e-4 and a rounding, integers within a level."""
    actual, dtype = as_batch(image), expected.dtype
    if (actual.shape, actual.dtype) != (expected.shape, dtype):
        raise AssertionError(f"got {actual.dtype} {actual.shape}, not {dtype} {expected.shape}")
    if (actual.stride(-1) == 1) != (expected.stride(-1) == 1):
        raise AssertionError(f"got strides {actual.stride()}, not {expected.stride()}")
    wanted = expected.float()
    error = (actual.float() - wanted).abs_()
    if dtype.is_floating_point:
        # Normalised and filtered images span more than 0..1, and their errors grow alike.
        span = max(1.0, float(wanted.max() - wanted.min()))
        within = error <= TOLERANCE * span + torch.finfo(dtype).eps * wanted.abs()
    else:
        within = error <= max(1, TOLERANCE * full_scale(dtype))
    if not within.all():
        raise AssertionError(f"differs from the reference by up to {float(error.max()):.3g}")
    if dtype == torch.uint8 and (share := float(error.mean())) > 0.01:
        raise AssertionError(f"differs from the reference in {share:.1%} of values")
