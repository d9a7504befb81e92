"""The file of a `Params`: named tensors under a format number, in torch's archive."""

from __future__ import annotations

import os
from io import BytesIO
from pathlib import Path
from typing import IO

import torch
from torch import Tensor

from physaug_cuda.io import atomically, is_plain_tensor, load_archive

File = str | os.PathLike[str] | IO[bytes]

_FORMAT_KEY, _FORMAT = "physaug_params", 1


def write(file: File, tensors: dict[str, Tensor]) -> None:
    # Cloned, or a slice would drag the whole batch's storage into the file.
    copies = {name: value.detach().cpu().clone() for name, value in tensors.items()}
    archive = BytesIO()  # torch's own writer turns a full disk into a RuntimeError
    torch.save({_FORMAT_KEY: _FORMAT, **copies}, archive)
    if isinstance(file, str | os.PathLike):
        with atomically(Path(file)) as partial:
            partial.write_bytes(archive.getvalue())
    else:
        file.write(archive.getvalue())
        file.flush()


def read(file: File) -> dict[str, Tensor]:
    try:
        if isinstance(file, str | os.PathLike):
            with open(file, "rb") as opened:
                stored = load_archive(opened)
        else:
            stored = load_archive(file)
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:  # torch's reader fails in many ways on a foreign file
        raise ValueError(f"{file} is damaged, or was not written by Params.save") from error
    version = stored.pop(_FORMAT_KEY, None) if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{file} was not written by Params.save")
    if version != _FORMAT:
        raise ValueError(f"{file} has format {version}. Upgrade physaug-cuda to read it.")
    if not all(map(is_plain_tensor, stored.values())):
        raise ValueError(f"{file} is damaged: every field must be a dense tensor")
    return stored
