"""Reads text within limits, and writes text, JSON and CSV."""

import csv
import json
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from physaug_cuda.io import InputError, atomically

MIB = 1 << 20


class Entry(NamedTuple):
    value: Any
    where: str  # file:line


def file_within(path: Path, limit: int) -> Path:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):  # a named pipe would block for ever
        raise InputError(f"cannot read {path}: it is not a file")
    if status.st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit // MIB:,} MiB")
    return path


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def write_text(path: Path, text: str, *, durable: bool = False) -> None:
    with atomically(path, durable=durable) as partial:
        partial.write_text(text, encoding="utf-8", errors="surrogateescape")


def write_json(path: Path, value: Any, indent: int | None = 2, *, durable: bool = False) -> None:
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n", durable=durable)


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a class name such as `=cmd()` as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
