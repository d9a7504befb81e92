"""Divides images that have a label file each into splits: by lists, or else by folders."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from detectors.data.index import Index
from detectors.data.layout import (
    IMAGE_FOLDERS,
    home,
    parts_of,
    split_in,
    split_named,
    split_names,
    words,
)
from detectors.data.pairing import locate
from detectors.files.reading import peek, read_lines
from physaug_cuda.io import SUFFIXES, InputError

Named = dict[str, Path]  # a split's images, by the names of their samples

_FLAGGED = re.compile(r"(.+?)\s+(?:-1|0|1)")  # a row of VOC's list for one class
_FIRST_COLUMN = re.compile(r".+?\.(?:jpe?g|png|bmp)(?=\s.*\.xml$)", re.IGNORECASE)


def named(images: Iterable[Path], folder: Path) -> Named:
    """By their paths below `folder`."""
    start, found = len(os.path.join(folder, "")), Named()
    for path in images:
        if found.setdefault(name := os.path.splitext(str(path)[start:])[0], path) != path:
            raise InputError(f"{found[name]} and {path} are both the sample {name!r}. Keep one.")
    return found


def by_folders(
    images: Iterable[Path], labels: Mapping[Path, Path], root: Path, listed: Mapping[str, Named]
) -> dict[str, Named]:
    """The `listed` splits, and one for each folder that no list touches.

    Folders beside `train` or `val` are splits too, and folders inside a split stay in it.
    """
    labelled = {x.parent for x in labels}
    top = home(labelled | {x.parent for x in labels.values()}, root)
    divided = set()
    for parts in (x.relative_to(top).parts for x in labelled if x.is_relative_to(top)):
        divided |= {parts[:at] for at in range(len(parts)) if any(map(split_named, parts[at:]))}
    if top not in labelled and top.name.lower() not in IMAGE_FOLDERS:
        divided.add(())
    by_folder, by_base = (defaultdict[Path, list[Path]](list) for _ in range(2))
    for image in images:
        by_folder[image.parent].append(image)
    for folder, found in by_folder.items():
        if folder.is_relative_to(top):
            by_base[top.joinpath(*_base(folder.relative_to(top).parts, divided))] += found
    names = split_names([x for x in by_base if not labels.keys().isdisjoint(by_base[x])], top)
    for base in sorted(by_base.keys() - names.keys()):  # a test split may come without its labels
        split = split_named(str(base.relative_to(top)))
        if split and split not in names.values():
            names[base] = split
    used = {path for own in listed.values() for path in own.values()}
    rest = {y: x for x, y in names.items() if not listed.get(y) and used.isdisjoint(by_base[x])}
    return {**listed, **{split: named(by_base[base], base) for split, base in rest.items()}}


def _base(parts: tuple[str, ...], divided: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    """The start of an image's folder that names its subset. The rest names the sample."""
    for at, part in enumerate(parts):
        start = parts[:at]
        chooses = start in divided and not any(map(split_named, start))
        if not chooses and (words(part) or (at and parts[at - 1].lower() in IMAGE_FOLDERS)):
            return start
    return parts


def find_lists(index: Index, images: Iterable[Path]) -> dict[Path, list[Path]]:
    """The text files that choose each subset. There are several where each class has its own."""
    stems, root = {x.stem for x in images}, index.files.root
    loose, sets, by_class = (defaultdict[Path, list[Path]](list) for _ in range(3))
    for path in index.files.of(".txt"):
        folder = path.parent
        in_sets = "/".join(folder.parts[-2:]).lower().endswith(("imagesets", "imagesets/main"))
        is_label = path.stem in stems and path.stem not in ("train", "val", "valid", "test")
        if not in_sets and (is_label or not words(path.stem) or home([folder], root) != folder):
            continue
        rows = [x.strip() for x in peek(path, 4096).split("\n")]
        if in_sets and not rows[0]:
            index.files.read.add(path)
        elif in_sets and split_named(path.stem):
            sets[path] = [path]
        elif in_sets and _entry(rows[0], stems) != rows[0]:
            by_class[folder / (split_in(path.stem) or "")].append(path)
        elif any(stem_of(_entry(x, stems)) in stems for x in rows):
            (sets if in_sets else loose)[path] = [path]
    if sets:  # the lists for each class only repeat these
        index.files.read.update(*by_class.values())
    # A lone `blurry_train.txt` is somebody's note.
    uses = {split_in(x.stem) for x in loose} - {None}
    is_choice = len(uses) > 1 or any(split_named(x.stem) for x in loose)
    return sets or by_class or (loose if is_choice else {})


def listed(
    index: Index, lists: Sequence[Path], images: Collection[Path], bases: Sequence[Path] = ()
) -> Iterator[tuple[str, Path | None, str]]:
    """Each entry's name, its image if there is one, and its line. It is a path or a name."""
    for top in lists[0].parents:  # the nearest that holds images
        start = os.path.join(top, "")
        names = {x: _name(str(x)[len(start) :]) for x in images if str(x).startswith(start)}
        if names or top == index.files.root:
            break
    by_name, stems = {name: x for x, name in names.items()}, Counter(x.stem for x in names)
    by_stem = {x.stem: x for x in names if stems[x.stem] == 1}
    index.files.read.update(lists)
    rows = [(_entry(x, stems), at) for y in lists for x, at in read_lines(y) if x[0] != "#"]
    paths, seen = locate([x for x, _ in rows], [lists[0].parent, top, *bases]), set()
    for (entry, where), path in zip(rows, paths, strict=True):
        if path not in names:
            known = by_name if _name(entry) in by_name or parts_of(entry)[1:] else by_stem
            path = known.get(_name(entry), path)
        if (path or entry) not in seen:
            seen.add(path or entry)
            yield names.get(path or top, entry), path, where
        elif len(lists) == 1:
            index.report("image listed twice (read once)", where)


def _entry(row: str, stems: Collection[str]) -> str:
    """Without the flag or the annotation file that may follow it."""
    if first := _FIRST_COLUMN.match(row):
        return first[0]
    flagged = _FLAGGED.fullmatch(row)
    return flagged[1] if flagged and stem_of(row) not in stems else row


def stem_of(entry: str) -> str:
    return _name(entry).rpartition("/")[2]


def _name(path: str) -> str:
    """Without the suffix, and without leading folders such as `JPEGImages`."""
    parts = parts_of(path)
    while len(parts) > 1 and not words(parts[0]) and parts.pop(0).lower() not in IMAGE_FOLDERS:
        pass
    stem, suffix = os.path.splitext(name := "/".join(parts))
    return stem if suffix.lower() in SUFFIXES else name
