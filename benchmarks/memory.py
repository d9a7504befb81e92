"""Peak memory, as the operating system sees it, so that C++ allocations count too."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42


def keep_freed_memory() -> bool:
    """Makes malloc reuse large blocks, as jemalloc does, and says whether that worked.

    Otherwise every image-sized temporary is paid for in page faults, which slows the peers far
    more than ours, and by an amount that depends on what ran before.
    """
    return _IS_GLIBC and all([_LIBC.mallopt(_M_MMAP_MAX, 0), _LIBC.mallopt(_M_TRIM_THRESHOLD, -1)])


def peak_bytes(call: Callable[[], Any], device: str) -> int | None:
    """The most that one call holds at a time, its result included. None where we cannot see it."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return torch.cuda.max_memory_allocated() - before
    if not _IS_GLIBC:
        return None
    _LIBC.malloc_trim(0)  # or the call could reuse free pages that are already resident
    try:
        Path("/proc/self/clear_refs").write_text("5")  # restarts the high-water mark
    except OSError:
        return None
    had_no_huge_pages = _LIBC.prctl(_PR_GET_THP_DISABLE, 0, 0, 0, 0)
    _LIBC.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)  # they would round each block up by megabytes
    try:
        before = status_bytes("VmRSS")
        call()
        return status_bytes("VmHWM") - before
    finally:
        _LIBC.prctl(_PR_SET_THP_DISABLE, had_no_huge_pages, 0, 0, 0)


def status_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024
