"""Marks a folder as one command's output, so that no other files are replaced or mixed in."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from detectors.files.text import write_json
from physaug_cuda.io import PARTIAL, InputError

CLAIM = ".physaug-detect"


def claim(out: Path, settings: dict[str, Any]) -> None:
    """Makes sure that `out` is empty, or was begun with the same settings, which are JSON data."""
    settings = json.loads(json.dumps(settings))
    try:
        if earlier := read_claim(out):
            _check_claim(out, earlier, settings)
        elif out.exists() and any(not path.name.startswith(PARTIAL) for path in out.iterdir()):
            raise InputError(f"{out} holds other files. Choose a new or empty folder.")
        else:
            write_json(out / CLAIM, settings)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from None


def read_claim(folder: Path) -> dict[str, Any]:
    """The settings that a folder was written with, or nothing if it is not ours."""
    try:
        return dict(json.loads((folder / CLAIM).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _check_claim(out: Path, earlier: dict[str, Any], settings: dict[str, Any]) -> None:
    for key in settings | earlier:
        if earlier.get(key) != settings.get(key):
            raise InputError(
                f"{out} was written with {key} {earlier.get(key)!r}, not {settings.get(key)!r}. "
                "Choose another folder."
            )
