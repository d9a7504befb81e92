"""Writes text, JSON and CSV, and keeps an output folder to one job."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from physaug_cuda.io import PARTIAL, InputError, atomically, require_writable

CLAIM, LOCK = ".physaug-detect", ".lock"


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


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    require_writable(folder)
    try:
        held = FileLock(folder / LOCK, timeout=-1 if wait else 0).acquire()
    except Timeout:
        raise InputError(f"another process is writing to {folder}") from None
    with held:
        yield


@contextmanager
def claimed(out: Path, settings: dict[str, Any], *, wait: bool = False) -> Iterator[None]:
    """`out` must be empty, or have been begun with the same settings, which are JSON data."""
    names = (path.name for path in out.glob("*"))
    if not all(x.startswith((PARTIAL, LOCK)) for x in names) and not read_claim(out):
        raise InputError(f"{out} holds other files. Choose a new or empty folder.")
    with locked(out, wait=wait):
        settings = json.loads(json.dumps(settings))
        earlier = read_claim(out) or settings
        for key in settings | earlier:
            if (old := earlier.get(key)) != (new := settings.get(key)):
                raise InputError(
                    f"{out} was written with {key} {old!r}, not {new!r}. Give another."
                )
        write_json(out / CLAIM, settings)
        yield


def read_claim(folder: Path) -> dict[str, Any]:
    """The settings that a folder was written with, or nothing if it is not ours."""
    try:
        return dict(json.loads((folder / CLAIM).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
