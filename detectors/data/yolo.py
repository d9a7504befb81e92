"""YOLO data sets: by `data.yaml`, by Darknet's lists, or as plain folders."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from detectors.data.index import Index
from detectors.data.layout import (
    by_split,
    files_in,
    locate,
    split_named,
    split_of_file,
    subfolder,
    subfolders,
    unique,
    walk,
)
from detectors.data.parsing import read_lines
from detectors.data.records import Dataset
from detectors.data.yolo_labels import LabelReader, label_folder
from detectors.data.yolo_names import find_index, names_in_settings, names_nearby, read_settings
from physaug_cuda.io import SUFFIXES, InputError, progress

Sources = Mapping[str, Sequence[Path]]  # each split's folders of images, or lists of them


def has_index(root: Path) -> bool:
    return find_index(root) is not None


def recognises(root: Path) -> bool:
    if _lists(root) and names_nearby([root]):
        return True
    return any(map(has_labels, _folders(root).values()))


def has_labels(images: Path) -> bool:
    labels = label_folder(images)
    stems = {path.stem for path in files_in(labels, (".txt",))}
    return labels != images or any(path.stem in stems for path in files_in(images, SUFFIXES))


def read(root: Path) -> Dataset:
    if path := find_index(root):
        return read_index(path)
    return _read(Index(), root, _plain_sources(root), [root, root.parent])


def read_list(path: Path) -> Dataset:
    root = path.parent
    return _read(Index(), root, {split_of_file(path) or "train": [path]}, [root, root.parent])


def read_index(path: Path) -> Dataset:
    index, root, settings = Index(), path.parent, read_settings(path)
    if "kpt_shape" in settings:  # their rows would pass for polygons
        raise InputError(f"{settings['kpt_shape'].where}: labels with keypoints cannot be read")
    # Darknet's paths start at the program's folder, which is usually the one above.
    bases = [root, root.parent] if path.suffix.lower() == ".data" else [root]
    if "path" in settings and isinstance(settings["path"].value, str):
        bases.insert(0, root / settings["path"].value)
    sources: dict[str, list[Path]] = {}
    for key, (value, where) in settings.items():
        if split := split_named(key):
            written = value if isinstance(value, list) else [value]
            if not all(isinstance(item, str) for item in written):
                raise InputError(f"{where}: {key} must be a path, or a list of paths")
            found = {item: locate(item, bases) for item in written}
            missing = [item for item in found if found[item] is None]
            if missing and split != "test":
                raise InputError(f"{where}: cannot find {missing[0]:.200}, nor its end in {root}")
            if missing:  # exports often name a test split that they do not hold
                index.report("split is missing (left out)", where)
            else:
                sources.setdefault(split, []).extend(filter(None, found.values()))
    names = names_in_settings(settings, bases)
    return _read(index, root, sources or _plain_sources(root), bases, names)


def _lists(root: Path) -> dict[str, Path]:
    return by_split(files_in(root, (".txt",)))


def _folders(root: Path) -> dict[str, Path]:
    """`images/train`, `train/images` or `train`, and so on. Without splits, all is `train`."""
    top = subfolder(root, "images") or root
    found = by_split(subfolders(top)) or by_split(subfolders(root)) or {"train": top}
    return {split: subfolder(folder, "images") or folder for split, folder in found.items()}


def _plain_sources(root: Path) -> Sources:
    return {split: [path] for split, path in (_lists(root) or _folders(root)).items()}


def _read(
    index: Index, root: Path, sources: Sources, bases: list[Path], classes: Sequence[str] = ()
) -> Dataset:
    images = {split: _images(index, paths, bases) for split, paths in sources.items()}
    firsts = [next(iter(named.values())).parent for named in images.values() if named]
    classes = classes or names_nearby([root, root / "labels", *map(label_folder, firsts)])
    reader = LabelReader(index, classes)
    splits = {
        split: [reader.sample(*item) for item in progress(named.items(), f"Reading {split}")]
        for split, named in images.items()
    }
    if not reader.used:
        raise InputError(f"found no image in {root} with a label file beside it or under `labels`")
    reader.report_unused()
    if not classes:
        index.report("no class names (numbers are used)", root)
        last = max(sample.labels.max(initial=0) for x in splits.values() for sample in x)
        classes = [str(label) for label in range(last + 1)]
    return index.dataset("yolo", root, classes, splits)


def _images(index: Index, sources: Sequence[Path], bases: list[Path]) -> dict[str, Path]:
    """Named by their paths below the folder that holds them all."""
    images: dict[str, Path] = {}
    for source in sources:
        if source.is_dir():
            images |= {str(path): path for _, path in walk(source, SUFFIXES)}
            continue
        for line, where in read_lines(source):
            if line.startswith("#"):
                continue
            path = locate(line, [source.parent, *bases])
            if path is None:
                raise InputError(f"{where}: cannot find the image {line:.200}")
            if images.setdefault(str(path), path) is not path:
                index.report("image listed twice (read once)", where)
    if not images:
        return {}
    top = os.path.commonpath({*map(os.path.dirname, images), *filter(Path.is_dir, sources)})
    start = len(os.path.join(top, ""))
    return unique(((os.path.splitext(x[start:])[0], images[x]) for x in images), "sample")
