"""URPC2019's layout: the originals, and a folder of restyled copies for each water type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from detectors.data import voc, yolo
from detectors.data.index import Index, with_classes
from detectors.data.layout import by_name, subfolder
from detectors.data.records import Dataset, Sample
from detectors.data.yolo_labels import LabelReader, label_text
from detectors.data.yolo_names import find_index, names_in_settings, names_nearby, read_settings
from detectors.files.text import write_text
from physaug_cuda.io import SUFFIXES, InputError, progress

CLASSES = ("echinus", "starfish", "holothurian", "scallop", "waterweeds")
ORIGINALS = {"train2017": "train", "val2017": "val"}
# Each water type's folder, and the split that it is a copy of.
TYPES = {f"type{k}": "train" for k in range(1, 8)} | {f"val_type{k}": "val" for k in range(1, 9)}


def recognises(root: Path) -> bool:
    originals = [root / name for name in ORIGINALS]
    return subfolder(root, *TYPES) is not None or any(map(yolo.has_labels, originals))


def read_voc(root: Path) -> Dataset:
    """Any VOC data set. URPC's own is known by its classes, and keeps their usual order."""
    dataset = voc.read(root)
    if {*dataset.classes, "waterweeds"} != set(CLASSES):  # later editions dropped that class
        return dataset
    return replace(with_classes(dataset, CLASSES), format="urpc")


def read(root: Path) -> Dataset:
    index = Index()
    if voc.recognises(root):
        originals = read_voc(root)
        classes, splits = originals.classes, dict(originals.splits)
        index.problems += originals.problems
        reader = LabelReader(index, classes)
    else:
        classes = _class_names(root)
        reader = LabelReader(index, classes)
        splits = {
            split: _read_folder(reader, _listed(index, root / name, root / f"{split}.txt"))
            for name, split in ORIGINALS.items()
        }
    for name, split in TYPES.items():
        if folder := subfolder(root, name):
            splits[name] = _read_type(index, reader, folder, splits.get(split, []))
    return index.dataset("urpc", root, classes, splits)


def write_labels(
    out: Path, dataset: Dataset, folder: str, samples: Sequence[Sample], suffixes: Sequence[str]
) -> None:
    """Labels all the images of `out/folder`, each of which is named `sample.name + suffix`.

    The images must lie as `read_sample` gives them. Difficult and crowd boxes are left out,
    since the format cannot mark them.
    """
    lines = [f"{folder}/{x.name}{suffix}\n" for x, suffix in zip(samples, suffixes, strict=True)]
    for sample in samples:
        write_text(out / folder / f"{sample.name}.txt", label_text(sample))
    if folder in ORIGINALS:
        write_text(out / f"{ORIGINALS[folder]}.txt", "".join(lines))
    settings = {split: name for name, split in ORIGINALS.items() if (out / name).is_dir()}
    text = yaml.safe_dump({**settings, "names": dataset.classes}, allow_unicode=True)
    write_text(out / "data.yaml", text)


def _class_names(root: Path) -> list[str]:
    path = find_index(root)
    named = names_in_settings(read_settings(path), [root]) if path else []
    return named or names_nearby([root]) or list(CLASSES)


def _listed(index: Index, folder: Path, listing: Path) -> dict[str, Path]:
    """The folder's images, or those of them that its list names if it has one."""
    images = by_name(folder, SUFFIXES)
    if not listing.is_file():
        return images
    names = index.listed(listing, folder.name)
    for name, where in names.items():
        if name not in images:
            raise InputError(f"{where}: cannot find the image {name:.200} in {folder}")
    return {name: images[name] for name in names}


def _read_folder(reader: LabelReader, images: dict[str, Path]) -> list[Sample]:
    return [reader.sample(*item) for item in progress(images.items(), "Reading labels")]


def _read_type(
    index: Index, reader: LabelReader, folder: Path, originals: list[Sample]
) -> list[Sample]:
    """One sample for each original. A missing copy stays missing, and fails where it is read."""
    images = by_name(folder, SUFFIXES)
    if not originals:
        return _read_folder(reader, images)
    samples = []
    for original in progress(originals, f"Reading {folder.name}"):
        name = original.name
        path = images.get(name) or folder / f"{name}{original.path.suffix}"
        if name not in images:
            index.report("restyled image is missing", path)
            samples.append(replace(original, path=path))
        elif reader.find(path):
            samples.append(reader.sample(name, path))
        else:
            samples.append(_on_copy(index, original, path))
    return samples


def _on_copy(index: Index, original: Sample, path: Path) -> Sample:
    """The original's boxes, in the same fractions of an image that may have been resized."""
    size = index.frame(path).size
    y, x = size[0] / original.size[0], size[1] / original.size[1]
    boxes, areas = original.boxes * (x, y, x, y), original.areas * x * y
    return replace(original, path=path, size=size, boxes=boxes, areas=areas, as_stored=False)
