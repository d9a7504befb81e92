"""Keeps the little work that is left to torch's operators from making a fork unsafe.

OpenMP ties its pool to the thread that starts it. A forked child inherits that thread's pool
without the workers, and would wait for them for ever. So that work goes to a helper thread, which
no child inherits. The helper stays: one that is ending holds MKL's lock for a moment, and a child
that is forked just then would never get it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor

from physaug_cuda._backend.tracing import is_compiling, needs_grad

_GRAIN = 1 << 15  # torch does less than this on one thread

_Result = TypeVar("_Result")


def on_helper_thread(work: Callable[[], _Result], images: Tensor) -> _Result:
    """Runs `work`, which needs no gradient, on the helper if torch might use several for it."""
    if is_compiling() or not images.is_cpu or torch.get_num_threads() == 1 or _is_traced():
        return work()
    in_inference = torch.is_inference_mode_enabled()

    def run() -> _Result:
        with torch.inference_mode(in_inference), torch.no_grad():
            return work()

    return _helper(os.getpid(), torch.get_num_threads()).submit(run).result()


@cache
def _helper(process: int, threads: int) -> ThreadPoolExecutor:
    """A thread keeps the number of threads that torch had when it started."""
    return ThreadPoolExecutor(1, "physaug")


def cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    if tensor.dtype == dtype or needs_grad(tensor) or tensor.numel() < _GRAIN:
        return tensor.to(dtype)
    return on_helper_thread(lambda: tensor.to(dtype), tensor)


def _is_traced() -> bool:
    """A tracer sees only its own thread."""
    return bool(
        torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
    )
