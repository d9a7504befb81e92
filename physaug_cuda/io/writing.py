"""Writes files so that they appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from physaug_cuda.io.messages import InputError, reason

PARTIAL = ".partial-"


@contextmanager
def atomically(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yields a hidden name with the same suffix. `durable` files also survive a power cut.

    An `OSError` inside, such as a full disk's, is made to name `path`.
    """
    # Not from tempfile, whose files only their owner may read.
    partial = path.with_name(f"{PARTIAL}{secrets.token_hex(8)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b", buffering=0) as file:
            # Pillow does not notice that its last write was cut short. One more would fail.
            size = file.seek(0, os.SEEK_END)
            file.write(b"\0")
            file.truncate(size)
            if durable:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, reason(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def require_writable(folder: Path) -> None:
    """Makes the folder, and finds out before a long job that its results could not be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {reason(error)}") from None
