"""Serves the arrays of CuPy, JAX and other DLPack libraries, which are laid out as NumPy's are."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from physaug_cuda._inputs import tensors

_LEGACY_DEFAULT_STREAM = 1  # in the CUDA array interface

_being_read: list[tuple[torch.cuda.Event, Any]] = []
_being_read_lock = threading.Lock()


def is_foreign(value: Any) -> bool:
    return not isinstance(value, Tensor | np.ndarray) and hasattr(value, "__dlpack__")


def copy_of(array: Any, dtype: torch.dtype) -> Tensor:
    """For a parameter, which may belong to another stream than the image."""
    tensor = _borrow(array)
    copy = tensor.to(dtype, copy=True)
    _keep_while_read(tensor)
    return copy


def apply(function: Callable[[Tensor], Tensor], image: Any, *, uses_tensors: bool) -> Any:
    """`function` of the image as [C, H, W], as an array of the image's own library.

    `uses_tensors` says that it also reads tensors, which belong to torch's current stream.
    """
    from_dlpack = _importer(image)
    with _on_stream_of(image, uses_tensors) as shares_stream:
        tensor = _borrow(image)
        tensors.check_channels_last(tensor.shape)
        if tensor.ndim == 2:
            result = function(tensor[None])[0]
        else:
            result = function(tensor.permute(2, 0, 1)).permute(1, 2, 0)
        if not shares_stream:
            _keep_while_read(tensor)
        return from_dlpack(result)


def _borrow(array: Any) -> Tensor:
    """A tensor over the array's memory, which is ready on torch's current stream."""
    backwards = any(stride < 0 for stride in getattr(array, "strides", ()))
    return torch.from_dlpack(array.copy() if backwards else array)  # torch aborts on those


def _keep_while_read(borrowed: Tensor) -> None:
    """Its library would reuse the memory as soon as it is dropped, with our kernel still queued."""
    if borrowed.is_cuda:
        read = torch.cuda.current_stream(borrowed.device).record_event()
        with _being_read_lock:
            _being_read[:] = [*(x for x in _being_read if not x[0].query()), (read, borrowed)]


def _importer(array: Any) -> Callable[[Tensor], Any]:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__().from_dlpack
    for kind in type(array).__mro__:
        library = sys.modules.get(kind.__module__.partition(".")[0])
        if library and hasattr(library, "from_dlpack"):
            return library.from_dlpack
    raise TypeError(
        f"the library of {type(array).__name__} has no from_dlpack to take the result. "
        "Pass torch.from_dlpack(image).movedim(-1, -3), which copies nothing."
    )


@contextmanager
def _on_stream_of(array: Any, joins: bool) -> Iterator[bool]:
    """Makes the array's stream torch's current one, so that memory is reused in its order.

    Yields whether the array names one.
    """
    handle = getattr(array, "__cuda_array_interface__", {}).get("stream")
    if handle is None:
        yield False
        return
    device = array.__dlpack_device__()[1]
    torchs, own = torch.cuda.current_stream(device), torch.cuda.default_stream(device)
    if handle != _LEGACY_DEFAULT_STREAM:
        own = torch.cuda.ExternalStream(handle, device)
    joins = joins and own != torchs
    if joins:
        own.wait_stream(torchs)
    with torch.cuda.stream(own):
        yield True
    if joins:
        torchs.wait_stream(own)
