"""Reads the files of `torch.save` without running code in them or trusting damaged bytes."""

from __future__ import annotations

import os
import zipfile
from typing import IO, Any

_MOST_INFLATION = 4  # torch does not compress, and weights hardly shrink if someone else does
_IS_FOLDER = 0x10  # torch leaves such a member's tensor uninitialised


def load_archive(file: IO[bytes], *, unchecked_format: bool = False) -> Any:
    """torch writes checksums and never reads them, so it would take a flipped bit for a value.

    The format before torch 1.6 has none, and is read only with `unchecked_format`.
    """
    import torch

    start = file.tell()
    if file.read(4) == b"PK\x03\x04":
        _check(file, file.seek(0, os.SEEK_END) - start)
    elif not unchecked_format:
        raise zipfile.BadZipFile
    file.seek(start)
    return torch.load(file, map_location="cpu", weights_only=True)


def _check(file: IO[bytes], size: int) -> None:
    archive = zipfile.ZipFile(file)
    if sum(member.file_size for member in archive.infolist()) > _MOST_INFLATION * size:
        raise zipfile.BadZipFile
    for member in archive.infolist():
        if member.file_size and member.external_attr & _IS_FOLDER:
            raise zipfile.BadZipFile(member.filename)
        if member.CRC:  # torch can be told to leave it out
            archive.read(member)


def is_plain_tensor(value: Any) -> bool:
    """Dense and real. An expanded one of a few bytes could stand for more than any memory holds."""
    import torch

    if not (isinstance(value, torch.Tensor) and value.is_cpu and value.layout == torch.strided):
        return False
    is_real = not (value.is_nested or value.is_quantized or value.is_complex())
    return is_real and value.numel() <= value.untyped_storage().nbytes()
