"""Where YOLO data sets keep their settings and class names."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from detectors.data.layout import files_in, locate
from detectors.data.parsing import may_mention, number, read_lines
from detectors.files.text import Entry
from detectors.files.yaml_tree import MAX_YAML_BYTES, read_as_text
from physaug_cuda.io import InputError

INDEX_SUFFIXES = (".yaml", ".yml", ".data")


def find_index(folder: Path) -> Path | None:
    """`data.yaml`, or else the one YAML or Darknet file that mentions class names."""
    found = files_in(folder, INDEX_SUFFIXES)
    usual = [path for path in found if path.name.lower() == "data.yaml"]
    found = usual or [path for path in found if may_mention(path, "names")]
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} could both be the index. Give one of them.")
    return found[0] if found else None


def read_settings(path: Path) -> dict[str, Entry]:
    """A `data.yaml`, or Darknet's lines of `key = value`, without the keys that are left blank."""
    if path.suffix.lower() == ".data":
        lines = ((*line.partition("="), where) for line, where in read_lines(path, MAX_YAML_BYTES))
        settings = {key.strip(): Entry(value.strip(), where) for key, _, value, where in lines}
    else:
        settings = read_as_text(path)
    return {key: x for key, x in settings.items() if x.value not in ("", "~", "null", [])}


def names_in_settings(settings: dict[str, Entry], bases: list[Path]) -> list[str]:
    if "names" not in settings:
        return []
    names, where = settings["names"]
    if isinstance(names, str):
        path = locate(names, bases)
        if path is None or path.is_dir():
            raise InputError(f"{where}: cannot find the file of class names {names!r:.200}")
        names = _read_names(path)
    elif isinstance(names, dict):
        by_id = {number(key, "a class id", where): name for key, name in names.items()}
        if sorted(by_id) != list(range(len(names))):
            raise InputError(f"{where}: class ids must run from 0, without gaps")
        names = [by_id[at] for at in range(len(names))]
    if not all(isinstance(name, str) and name for name in names):
        raise InputError(f"{where}: every class name must be a piece of text")
    count, where = settings.get("nc") or settings.get("classes") or Entry(len(names), where)
    if isinstance(count, str) and number(count, "the number of classes", where) != len(names):
        raise InputError(f"{where}: this says {count:.20} classes, but {len(names)} are named")
    return names


def names_nearby(folders: Iterable[Path]) -> list[str]:
    """From the first `classes.txt`, `*.names` or `*.labels`. Empty if there is none."""
    for folder in folders:
        for path in files_in(folder, (".names", ".labels")) or [folder / "classes.txt"]:
            if path.is_file():
                return _read_names(path)
    return []


def _read_names(path: Path) -> list[str]:
    return [name for name, _ in read_lines(path, MAX_YAML_BYTES)]
