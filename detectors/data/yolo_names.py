"""Where YOLO data sets keep their settings and class names."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from detectors.data.index import Index
from detectors.data.pairing import locate
from detectors.files.reading import Entry, number, peek, read_lines
from detectors.files.yaml_files import MAX_YAML_BYTES, read_as_text
from physaug_cuda.io import InputError

INDEX_SUFFIXES = (".yaml", ".yml", ".data")
_NAMES_FILE = re.compile(r"[^.].*\.(names|labels)|_?classes\.txt", re.IGNORECASE)


def find_indexes(index: Index) -> list[Path]:
    """The topmost ones. A folder's is `data.yaml`, or else its one file that gives class names."""
    files, found = index.files, list[Path]()
    for path in sorted(files.of(*INDEX_SUFFIXES), key=lambda x: len(x.parts)):
        is_index = path.name.lower() == "data.yaml" or re.search(r"\bnames\W*[:=]", peek(path))
        is_top = not any(x.parent in path.parent.parents for x in found)
        if is_index and is_top and (path.parent == files.root or files.images_in(path.parent)):
            found.append(path)
    usual = {x.parent: x for x in found if x.name.lower() == "data.yaml"}
    chosen: dict[Path, Path] = {}
    for path in (x for x in found if x.parent not in usual):
        if (other := chosen.setdefault(path.parent, path)) != path:
            raise InputError(f"{other} and {path} could both be the index. Give one of them.")
    return [*usual.values(), *chosen.values()]


def read_settings(path: Path) -> dict[str, Entry]:
    """A `data.yaml`, or Darknet's lines of `key = value`, without the keys that are left blank."""
    if path.suffix.lower() == ".data":
        lines = ((*line.partition("="), where) for line, where in read_lines(path, MAX_YAML_BYTES))
        settings = {key.strip(): Entry(value.strip(), where) for key, _, value, where in lines}
    else:
        settings = read_as_text(path)
    return {key: x for key, x in settings.items() if x.value not in ("", "~", "null", [])}


def names_in_settings(settings: dict[str, Entry], bases: Sequence[Path]) -> list[str]:
    if "names" not in settings:
        return []
    names, where = settings["names"]
    if isinstance(names, str):
        [path] = locate([names], bases)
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


def class_names(
    index: Index, folders: Mapping[Path, Path], given: Mapping[Path, list[str]]
) -> dict[Path, list[str]]:
    """For each folder of labels, whose images lie in `folders[it]`. Empty if there are none.

    `given` are the index files' names. A list among the labels may have them in another order.
    """
    root, found, file_in, clashes = index.files.root, {}, cache(_names_file), {}
    for folder, images in folders.items():
        path = max(given, key=lambda x: folder.is_relative_to(x.parent), default=root)
        index.merge(dict(enumerate(names := given.get(path, []))))
        near = [x for x in (folder, images, *folder.parents) if x.is_relative_to(root)]
        places = near if names else [folder, *near, root, root.parent]
        file = next(filter(None, map(file_in, places)), None)
        own = _read_names(file) if file else []
        found[folder] = names or own
        if file and any(a != b for a, b in zip(own, names, strict=False)):
            clashes[folder] = file, own
    # Lists that all agree with each other are as likely to be outdated as the index is.
    agree = len(clashes) == len(found) and len({tuple(x) for _, x in clashes.values()}) == 1
    for folder, (file, own) in clashes.items():
        if {*own} <= {*found[folder]} and not agree and all(file.parent != x.parent for x in given):
            found[folder] = own
            index.report("classes are in another order (matched by name)", file)
        else:
            index.report("classes differ from those of the index file (not used)", file)
    lists = {tuple(x) for x in found.values() if x}
    if len(lists) > 1 and (bare := [x for x in found if not found[x]]):
        raise InputError(f"{bare[0]} needs a classes.txt, since those of the other folders differ")
    return {x: found[x] or [*next(iter(lists))] for x in found if lists}


def _names_file(folder: Path) -> Path | None:
    names = filter(_NAMES_FILE.fullmatch, os.listdir(folder) if os.access(folder, os.R_OK) else ())
    return min((folder / x for x in names), key=lambda x: (x.suffix == ".txt", x), default=None)


def _read_names(path: Path) -> list[str]:
    return [name for name, _ in read_lines(path, MAX_YAML_BYTES)]
