"""`physaug info`: what was built, and what this machine lets it use."""

from __future__ import annotations

import argparse
import platform
from importlib.metadata import version
from pathlib import Path

import torch

import physaug_cuda
from physaug_cuda.io import counted, usable_cores


def run(_: argparse.Namespace) -> int:
    """Say what was built and what is in use."""
    built = physaug_cuda.build_info()
    if built["cuda"]:
        cuda = f"CUDA {built['cuda_version']}, for {', '.join(built['cuda_architectures'])}"
    else:
        cuda = f"not in use: {built['why_no_cuda']}"
    rows = {
        "physaug-cuda": f"{physaug_cuda.__version__}, in {Path(physaug_cuda.__file__).parent}",
        "CPU kernels": f"{built['cpu_level']} in use, of {', '.join(built['cpu_levels'])}",
        "CUDA kernels": cuda,
        "GPUs": "; ".join(map(_gpu, range(torch.cuda.device_count()))) or "none that torch sees",
        "Called through": "torch operators" if built["operators"] else "the NumPy module",
        "Threads": f"{torch.get_num_threads()} in torch, on {counted(usable_cores(), 'core')}",
        "Python": f"{platform.python_version()}, on {platform.system()} {platform.machine()}",
        "torch": f"{built['torch']} (built with {built['built_with_torch']})",
        **{name: version(name) for name in ("torchvision", "numpy", "pillow")},
    }
    for name, value in rows.items():
        print(f"{name:<16}{value}")
    return 0


def _gpu(index: int) -> str:
    try:
        gpu = torch.cuda.get_device_properties(index)
    except RuntimeError as error:  # a broken driver is when this command is needed most
        return str(error).splitlines()[0]
    return f"{gpu.name} (sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB)"
