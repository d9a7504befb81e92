"""COCO JSON: data sets, ground truth to score against, and results."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detectors.data import coco_json, parsing
from detectors.data.coco_json import CocoFile, CocoImage, Record, category_id, corners
from detectors.data.index import Box, Frame, Index, make_sample
from detectors.data.layout import (
    files_in,
    locate,
    parts_of,
    split_named,
    split_of_file,
    subfolder,
    subfolders,
    unique,
)
from detectors.data.parsing import flag, number
from detectors.data.records import Dataset, Detections, Sample
from detectors.files import text
from physaug_cuda.io import InputError, progress


def recognises(root: Path) -> bool:
    return bool(_candidates(root))


def read(root: Path) -> Dataset:
    found = _candidates(root)
    found = [path for path in found if path.name.startswith("instances")] or found
    found = [path for path in found if split_of_file(path)] or found
    try:
        paths = unique(((split_of_file(path) or "train", path) for path in found), "split")
    except InputError:
        names = ", ".join(str(path.relative_to(root)) for path in found[:6])
        raise InputError(
            f"{root} has several JSON files for one split ({names}). Give one."
        ) from None
    return read_splits(root, paths)


def read_json(path: Path) -> Dataset:
    in_annotations = path.parent.name.lower() == "annotations"
    root = path.parent.parent if in_annotations else path.parent
    return read_splits(root, {split_of_file(path) or "train": path})


def read_splits(root: Path, paths: Mapping[str, Path]) -> Dataset:
    index, files = Index(), {split: coco_json.read_file(path) for split, path in paths.items()}
    categories: dict[int, str] = {}
    for file in files.values():
        for key, name in file.categories.items():
            if categories.setdefault(key, name) != name:
                message = (
                    f"category {key} is {name!r} here, but {categories[key]!r} in another split"
                )
                raise InputError(f"{file.path}: {message}")
    labels = {key: at for at, key in enumerate(sorted(categories))}
    splits = {
        split: list(_samples(index, file, labels, _image_folders(root, file.path, split)))
        for split, file in files.items()
    }
    dataset = index.dataset("coco", root, map(categories.__getitem__, labels), splits)
    return replace(dataset, category_ids=list(labels))


def read_truth(path: Path) -> Dataset:
    """One split `val`, with the very boxes that pycocotools counts. No image is opened."""
    index, file = Index(), coco_json.read_file(path)
    labels = {key: at for at, key in enumerate(sorted(file.categories))}
    samples = []
    for name, image in _named(file.images):
        known = [x for x in image.annotations if category_id(*x) in labels]
        frame = Frame(path.parent / image.file_name, image.size or (0, 0))
        sample = make_sample(name, frame, [_box(*x, labels) for x in known])
        samples.append(replace(sample, image_id=image.id))
    classes = [file.categories[key] for key in labels]
    dataset = index.dataset("coco", path, classes, {"val": samples})
    return replace(dataset, category_ids=list(labels))


def read_results(path: Path, dataset: Dataset, samples: Sequence[Sample]) -> list[Detections]:
    """One for each sample, in the file's order. Like pycocotools, it skips unknown categories."""
    top = parsing.read_json(path)
    found = top.get("annotations") if isinstance(top, dict) else top
    labels = {key: at for at, key in enumerate(category_ids(dataset))}
    rows: dict[str, list[tuple[float, ...]]] = {str(key): [] for key in image_ids(samples)}
    others = set()
    for record, where in coco_json.records(found, path, "detections"):
        image, category = coco_json.image_id(record, where), category_id(record, where)
        if str(image) not in rows:
            raise InputError(f"{where}: the ground truth has no image with the id {image!r:.80}")
        if category in labels:
            score = number(record.get("score"), "score", where)
            rows[str(image)].append((*corners(record, where), score, labels[category]))
        else:
            others.add(category)
    if others:
        message = "%s: left out detections of categories that the ground truth lacks, such as %s"
        logging.getLogger(__name__).warning(message, path, min(others))
    tables = (np.array(x, np.float64).reshape(-1, 6) for x in rows.values())
    return [Detections(x[:, :4], x[:, 4], x[:, 5].astype(np.int64)) for x in tables]


def image_ids(samples: Sequence[Sample]) -> list[int | str]:
    """Each sample's own, or else its position from 1."""
    return [at if x.image_id is None else x.image_id for at, x in enumerate(samples, 1)]


def category_ids(dataset: Dataset) -> list[int]:
    """Each class's own, or else its position from 1."""
    return list(dataset.category_ids or range(1, len(dataset.classes) + 1))


def _candidates(root: Path) -> list[Path]:
    inside = [x for x in subfolders(root) if x.name.lower() == "annotations" or split_named(x.name)]
    found = [path for folder in (*inside, root) for path in files_in(folder, (".json",))]
    return [path for path in found if parsing.may_mention(path, "categories")]


def _image_folders(root: Path, path: Path, split: str) -> list[Path]:
    """Where a `file_name` may start. The split's own folders come first."""
    top = subfolder(root, "images", "leftImg8bit", "data") or root
    own = [x for x in (*subfolders(top), *subfolders(root)) if split_named(x.name) == split]
    folders = [*own, top, path.parent, root]
    return list(dict.fromkeys(x for y in folders for x in (y, subfolder(y, "images", "data")) if x))


def _samples(
    index: Index, file: CocoFile, labels: Mapping[int, int], folders: list[Path]
) -> Iterator[Sample]:
    for where in file.strays:
        index.report("box of an image that is not listed (left out)", where)
    named = _named(file.images)
    for name, image in progress(named, f"Reading {file.path.name}"):
        path = locate(image.file_name, folders) or folders[0].joinpath(*parts_of(image.file_name))
        boxes = [
            _box(record, where, labels)._replace(
                difficult=flag(record.get("ignore"), "ignore", where)
            )
            for record, where in image.annotations
        ]
        yield replace(index.sample(name, index.frame(path, image.size), boxes), image_id=image.id)


def _named(images: list[CocoImage]) -> list[tuple[str, CocoImage]]:
    """`a.jpg` and `a.png` can both be there, and are then told apart by their positions."""
    names = ["/".join(parts_of(os.path.splitext(x.file_name)[0])) or "image" for x in images]
    while len(counts := Counter(names)) < len(names):
        names = [name if counts[name] == 1 else f"{name}~{at}" for at, name in enumerate(names, 1)]
    return list(zip(names, images, strict=True))


def _box(record: Record, where: str, labels: Mapping[int, int]) -> Box:
    category = category_id(record, where)
    if category not in labels:
        raise InputError(f"{where}: category_id {category} is not among the file's categories")
    area = None if record.get("area") is None else number(record["area"], "area", where)
    crowd = flag(record.get("iscrowd"), "iscrowd", where)
    return Box(*corners(record, where), labels[category], where, crowd=crowd, area=area)


def _coco_labels(dataset: Dataset, samples: Sequence[Sample]) -> dict[str, Any]:
    categories = category_ids(dataset)
    images, annotations = [], list[dict[str, Any]]()
    for image_id, sample in zip(image_ids(samples), samples, strict=True):
        height, width = sample.size
        file_name = f"{sample.name}.png"
        images.append({"id": image_id, "file_name": file_name, "height": height, "width": width})
        for index, (x0, y0, x1, y1) in enumerate(sample.boxes.tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": categories[sample.labels[index]],
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": float(sample.areas[index]),
                    # A crowd is the only kind of box that COCO's tools ignore.
                    "iscrowd": int(sample.crowd[index] or sample.difficult[index]),
                }
            )
    names = zip(categories, dataset.classes, strict=True)
    return {
        "info": {},
        "images": images,
        "categories": [{"id": category, "name": name} for category, name in names],
        "annotations": annotations,
    }


def write_json(path: Path, dataset: Dataset, samples: Sequence[Sample], suffix: str) -> None:
    text.write_json(path, _coco_labels(dataset, samples), None)
