"""Chooses the device that a model runs on."""

import re

import torch

from physaug_cuda import build_info
from physaug_cuda.io import InputError


def choose_device(name: str) -> torch.device:
    # Before it, a checkpoint could run code in spite of `weights_only`, and the export is missing.
    if torch.__version__ < "2.6":
        raise InputError(f"the detectors need torch 2.6 or later, not {torch.__version__}")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if not re.fullmatch("cpu|cuda(:0|:[1-9][0-9]*)?", name):
        raise InputError(f"the device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"there is no device {name}: torch finds {torch.cuda.device_count()} GPUs")
    if kind == "cuda" and (reason := build_info()["why_no_cuda"]):
        raise InputError(
            f"physaug_cuda cannot use the GPU: {reason}. Reinstall it, or choose the device cpu."
        )
    return torch.device(name)
