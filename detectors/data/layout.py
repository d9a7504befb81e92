"""Finds folders and files, whatever their letter case and the order of the file system."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from physaug_cuda.io import InputError

_SPLIT = re.compile(r"(trainval|train|val|test)(?:ing|id|idation)?[-_]?\d*", re.IGNORECASE)
_LONGEST_PATH = 4096


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        shown = [x for x in entries if not x.name.startswith(".") and x.name != "__MACOSX"]
    return sorted(shown, key=lambda entry: entry.name)


def _has_suffix(entry: os.DirEntry[str], suffixes: Collection[str]) -> bool:
    return os.path.splitext(entry.name)[1].lower() in suffixes and not entry.is_dir()


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _visible(folder) if entry.is_dir()]


def subfolder(folder: Path, *names: str) -> Path | None:
    """The first of `names` that is there. `Night-Sunny` counts as `night_sunny`."""
    found = {path.name.lower().replace("-", "_"): path for path in subfolders(folder)}
    return next((found[name] for name in map(str.lower, names) if name in found), None)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [folder / entry.name for entry in _visible(folder) if _has_suffix(entry, suffixes)]


def walk(
    folder: Path, suffixes: Collection[str], _above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path]]:
    """A tree's files, each with its relative path less the suffix. Links are followed."""
    real = folder.resolve()
    if real in _above:
        return
    for entry in _visible(folder):
        if _has_suffix(entry, suffixes):
            yield os.path.splitext(entry.name)[0], folder / entry.name
        elif entry.is_dir():
            for name, path in walk(folder / entry.name, suffixes, (*_above, real)):
                yield f"{entry.name}/{name}", path


def unique(named: Iterable[tuple[str, Path]], what: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in named:
        if found.setdefault(name, path) != path:
            raise InputError(f"{found[name]} and {path} are both the {what} {name!r}. Keep one.")
    return found


def by_name(folder: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """Refuses `a.jpg` beside `a.png`, since a label `a` could belong to either."""
    return unique(walk(folder, suffixes), "sample")


def split_named(word: str) -> str | None:
    """`val` for `valid`, `Validation` and `val2017`, and so on."""
    match = _SPLIT.fullmatch(word)
    return match[1].lower() if match else None


def by_split(paths: Iterable[Path]) -> dict[str, Path]:
    """The folders or lists that are named after a split."""
    named = ((split_named(path.name.lower().removesuffix(".txt")), path) for path in paths)
    return unique(((split, path) for split, path in named if split), "split")


def split_of_file(path: Path) -> str | None:
    """From a word of its name, as in `instances_val2017.json`, or else from its folder."""
    words = [*reversed(re.split(r"[-_. ]", path.stem)), path.parent.name]
    return next(filter(None, map(split_named, words)), None)


def parts_of(written: str) -> list[str]:
    """Of a path from any system, without those that could lead out of a folder."""
    return [part for part in re.split(r"[/\\]", written) if part not in ("", ".", "..")]


def locate(written: str, bases: Sequence[Path]) -> Path | None:
    """A path from an index file: as it is written, or else its longest end that lies in a base."""
    if len(written) > _LONGEST_PATH:  # trying each of its ends would take hours
        return None
    parts = parts_of(written)
    # `/elsewhere/test/images` must not shrink to `images`, which may hold another split.
    splits = [at for at, part in enumerate(parts) if split_named(part)]
    starts = range(splits[-1] + 1 if splits else len(parts))
    for end in (written.replace("\\", "/"), *("/".join(parts[start:]) for start in starts)):
        for base in bases:
            if os.path.exists(path := os.path.normpath(os.path.join(base, end))):
                return Path(path)
    return None
