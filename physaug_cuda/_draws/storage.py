"""The file of a `Params`: its fields under a format number, in torch's archive.

Format 1 holds PhysAug's fields and the seed. Format 2 may lack PhysAug's, and adds a dict for each
other effect. So the first is a case of the second, and is still written wherever it is enough.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import torch
from torch import Tensor

from physaug_cuda.effects import FIELDS, POINTWISE
from physaug_cuda.io import atomically, is_plain_tensor, load_archive

File = str | os.PathLike[str] | IO[bytes]

_FORMAT_KEY, _NEWEST = "physaug_params", 2


def each_tensor(fields: Mapping[str, Any], change: Callable[[Tensor], Tensor]) -> dict[str, Any]:
    return {
        name: change(value) if isinstance(value, Tensor) else each_tensor(value, change)
        for name, value in fields.items()
    }


def write(file: File, fields: Mapping[str, Any]) -> None:
    # Cloned, or a slice would drag the whole batch's storage into the file.
    copies = each_tensor(fields, lambda value: value.detach().cpu().clone())
    archive = BytesIO()  # torch's own writer turns a full disk into a RuntimeError
    torch.save({_FORMAT_KEY: _NEWEST if fields.keys() & POINTWISE else 1, **copies}, archive)
    if isinstance(file, str | os.PathLike):
        with atomically(Path(file)) as partial:
            partial.write_bytes(archive.getvalue())
    else:
        file.write(archive.getvalue())
        file.flush()


def read(file: File) -> dict[str, Any]:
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
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"{file} was not written by Params.save")
    if version > _NEWEST:
        raise ValueError(f"{file} has format {version}. Upgrade physaug-cuda to read it.")
    for name, value in stored.items():
        is_effect = version > 1 and isinstance(value, dict) and bool(value)
        if not all(map(is_plain_tensor, value.values() if is_effect else [value])):
            raise ValueError(f"{file} is damaged: every field must be a dense tensor")
        # A later version can add an effect or a field without a new format.
        if is_effect and not value.keys() <= FIELDS.get(name, {}).keys():
            raise ValueError(
                f"{file} has values for {name!r} that this version does not know. "
                "Upgrade physaug-cuda to read it."
            )
    return stored
