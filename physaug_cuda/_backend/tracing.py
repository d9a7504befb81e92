"""Whether the compiler or autograd is following a call."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

# It has been public since torch 2.3.
is_compiling = vars(torch.compiler).get("is_compiling") or vars(torch._utils)["is_compiling"]


def needs_grad(*tensors: Tensor | None) -> bool:
    for tensor in tensors:
        if tensor is not None and (
            (tensor.requires_grad and torch.is_grad_enabled())
            or unpack_dual(tensor).tangent is not None  # forward mode
        ):
            return True
    return False
