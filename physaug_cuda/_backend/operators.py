"""Loads the native libraries and calls their operators, each of which fills its first argument."""

from __future__ import annotations

import functools
import importlib.util
import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor

from physaug_cuda._backend.limits import LIMITS
from physaug_cuda._backend.native import native
from physaug_cuda._backend.tracing import is_compiling

OPERATORS = ("draw", "physaug", "planar_waves", "random_filter", "atmospheric_blend")

_Function = TypeVar("_Function", bound=Callable[..., Any])

_CPU = torch.device("cpu")
_BUILD = json.loads(native.BUILD)
_CPU_LEVEL: str = native.cpu_level()
_USES_TORCH_OPERATORS: bool = _BUILD["operators"] and torch.__version__ >= "2.10"
_OVERLOADS: dict[str, Callable[..., None]] = {}


class KernelSizes(NamedTuple):
    """Which filter sizes take which path. docs/performance.md explains the crossovers."""

    fused_up_to: int  # filtered in both passes, with no temporary
    fft_from: int
    tiled_fft_up_to: int  # beyond this, torch.fft


CUDA_SIZES = KernelSizes(LIMITS["cuda_fused_kernel"], 11, LIMITS["cuda_fft_kernel"])
CPU_SIZES = KernelSizes(7, {"avx512": 29, "avx2": 19, "baseline": 13}[_CPU_LEVEL], 0)


def kernel_sizes(images: Tensor) -> KernelSizes:
    return CUDA_SIZES if images.is_cuda else CPU_SIZES


def _load(library: str) -> None:
    spec = importlib.util.find_spec(library)
    if spec is None:
        raise ImportError(f"physaug_cuda's library {library} is missing. Reinstall the package.")
    torch.ops.load_library(spec.origin)


def _load_operators() -> str | None:
    """Returns the reason why CUDA tensors cannot be served, if there is one."""
    if _USES_TORCH_OPERATORS:
        _load("_physaug_cpu")
        for name in OPERATORS:
            torch.library.register_fake(f"physaug_cuda::{name}", lambda *_: None)
            _OVERLOADS[name] = getattr(torch.ops.physaug_cuda, name).default
    if not _BUILD["cuda"]:
        return f"it was built for the CPU only, because {_BUILD['why_no_cuda']}"
    if not _USES_TORCH_OPERATORS or torch.version.cuda is None:
        return f"its kernels need a CUDA build of torch 2.10 or later, not {torch.__version__}"
    _load("_physaug_cuda")  # this registers the kernels, and does not start CUDA
    return None


_WHY_NO_CUDA = _load_operators()


def build_info() -> dict[str, Any]:
    """What was built, for which GPUs, and which CPU instructions are in use."""
    return {
        **json.loads(native.BUILD),
        "torch": str(torch.__version__),
        "operators": _USES_TORCH_OPERATORS,
        "cpu_level": _CPU_LEVEL,
        "cuda": _WHY_NO_CUDA is None,
        "why_no_cuda": _WHY_NO_CUDA,
    }


def check(device: torch.device | str | int | None = None) -> None:
    """Waits for a GPU (by default the current one), and raises if PhysAug met bad input on it.

    Calls on the CPU raise at once, so without CUDA there is nothing to do.
    """
    if _WHY_NO_CUDA is None and torch.cuda.is_initialized():
        torch.cuda.synchronize(device)
        torch.ops.physaug_cuda.raise_deferred_fault()


def require_kernels(device: torch.device) -> None:
    if device == _CPU:
        return
    if device.type == "cuda" and _WHY_NO_CUDA is not None:
        raise RuntimeError(
            f"physaug_cuda cannot take CUDA tensors: {_WHY_NO_CUDA}. "
            "Fix that and reinstall it, or augment on the CPU."
        )
    if device.type not in ("cpu", "cuda", "meta"):
        raise RuntimeError(f"physaug_cuda has kernels for the CPU and CUDA, not for {device.type}")


def call(name: str, out: Tensor, *arguments: Any) -> Tensor:
    if not out.is_cpu:
        require_kernels(out.device)
    if _USES_TORCH_OPERATORS:
        _OVERLOADS[name](out, *arguments)
    elif out.is_meta or torch.jit.is_tracing() or torch._C._are_functorch_transforms_active():
        raise RuntimeError(
            "meta tensors, torch.jit.trace and torch.func need physaug_cuda to be built and run "
            f"with torch 2.10 or later, not {_BUILD['built_with_torch']} and {torch.__version__}"
        )
    else:
        getattr(native, name)(*_as_numpy([out, *arguments]))
    return out


def eager_on_old_torch(function: _Function) -> _Function:
    """Without the operators there is nothing to compile, and torch 2.1 crashes in trying."""
    if _USES_TORCH_OPERATORS:
        return function

    @functools.wraps(function)
    def eager(*arguments: Any, **keywords: Any) -> Any:
        if not is_compiling():
            return function(*arguments, **keywords)
        # With fullgraph=True, torch's error quotes the next line.
        torch._dynamo.graph_break()  # physaug_cuda needs torch 2.10 or later to join a graph
        return torch.compiler.disable(function)(*arguments, **keywords)

    return cast(_Function, eager)


def _as_numpy(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_as_numpy(item) for item in argument]
    if isinstance(argument, Tensor):
        bits = torch.int16 if argument.dtype == torch.bfloat16 else argument.dtype
        return argument.detach().view(bits).numpy()
    return argument
