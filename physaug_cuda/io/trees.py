"""Lists what lies under a folder, in an order that does not depend on the file system."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from physaug_cuda.io.messages import reason

Identity = tuple[int, int]


@dataclass
class Tree:
    files: list[Path] = field(default_factory=list)  # with broken links, which fail when read
    folders: set[Identity] = field(default_factory=set)
    subfolders: list[Path] = field(default_factory=list)  # also those past the depth
    hidden: int = 0  # files and folders that were passed over, such as `._a.jpg`
    unreadable: dict[Path, str] = field(default_factory=dict)  # folders and links, and why


def walk(folder: Path, depth: float = math.inf) -> Tree:
    """Follows links, of which data sets are often made, except in a circle.

    With a `depth` of 0, no subfolder is entered.
    """
    tree = Tree()
    _walk(folder, frozenset(), depth, tree)
    return tree


def _walk(folder: Path, above: frozenset[Identity], depth: float, tree: Tree) -> None:
    this = identity(folder)
    if this is None or this in above:
        return
    tree.folders.add(this)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        tree.unreadable[folder] = reason(error)
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            tree.hidden += 1
        elif entry.is_symlink() and identity(path) is None:  # it may have been a folder of images
            tree.files.append(path)
            tree.unreadable[path] = "it is a broken link, or is out of reach"
        elif entry.is_dir():
            tree.subfolders.append(path)
            if len(above) < depth:
                _walk(path, above | {this}, depth, tree)
        else:
            tree.files.append(path)


def identity(path: Path) -> Identity | None:
    """The same for every name of one file: through links, mounts, or letters of another case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
