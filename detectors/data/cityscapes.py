"""Cityscapes, from mmdetection's JSON files or else from the instance masks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.data import coco
from detectors.data.index import Box, Index, with_classes
from detectors.data.layout import files_in, split_of_file, subfolder, walk
from detectors.data.records import Dataset, Sample, Size
from physaug_cuda.io import InputError, in_threads, open_image, progress

CLASSES = ("person", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle")
LABEL_IDS = (24, 25, 26, 27, 28, 31, 32, 33)

_SPLITS = ("train", "val")  # the labels of `test` are withheld, and its files hold no objects
_MASK = "_gtFine_instanceIds"


def recognises(root: Path) -> bool:
    return bool(subfolder(root, "gtFine") or _json_files(root))


def is_json(path: Path) -> bool:
    return path.name.startswith("instancesonly_filtered")


def read(root: Path) -> Dataset:
    if paths := _json_files(root):
        return _in_order(coco.read_splits(root, paths))
    index = Index()
    splits = {split: _read_split(index, root, split) for split in _SPLITS}
    return replace(index.dataset("cityscapes", root, CLASSES, splits), category_ids=list(LABEL_IDS))


def read_json(path: Path) -> Dataset:
    return _in_order(coco.read_json(path))


def _json_files(root: Path) -> dict[str, Path]:
    paths = filter(is_json, files_in(subfolder(root, "annotations") or root, (".json",)))
    return {split: path for path in paths if (split := split_of_file(path)) in _SPLITS}


def _in_order(dataset: Dataset) -> Dataset:
    """Converters number the categories in different ways."""
    if sorted(dataset.classes) != sorted(CLASSES):
        raise InputError(f"{dataset.root}: the JSON's categories must be {', '.join(CLASSES)}")
    ids = dict(zip(dataset.classes, coco.category_ids(dataset), strict=True))
    dataset = with_classes(dataset, CLASSES)
    return replace(dataset, format="cityscapes", category_ids=[ids[name] for name in CLASSES])


def _read_split(index: Index, root: Path, split: str) -> list[Sample]:
    truth, photos = ((subfolder(root, x) or root / x) / split for x in ("gtFine", "leftImg8bit"))
    masks = {
        f"{name.removesuffix(_MASK)}_leftImg8bit": path
        for name, path in walk(truth, (".png",))
        if name.endswith(_MASK)
    }
    images = dict(walk(photos, (".png", ".jpg")))
    for name in sorted(images.keys() - masks.keys()):
        index.report("image without an annotation file (left out)", images[name])
    found = progress(in_threads(_read_mask, masks.values()), f"Reading {split}", len(masks))
    return [
        index.sample(name, index.frame(images.get(name) or photos / f"{name}.png", size), boxes)
        for name, (size, boxes) in zip(masks, found, strict=True)
    ]


def _read_mask(path: Path) -> tuple[Size, list[Box]]:
    """An instance's pixels hold 1000 × its label id + its number, and a crowd's the label id."""
    with open_image(path) as image:
        ids = np.asarray(image)
    if ids.ndim != 2:
        raise InputError(f"{path} must have one channel of instance ids, but has {ids.shape[2]}")
    if ids.dtype.kind == "f" or not 0 <= ids.min() <= ids.max() < 1 << 16:
        raise InputError(f"{path} must hold instance ids, which are integers of 16 bits")
    boxes = []
    for instance in np.flatnonzero(np.bincount(ids.ravel())).tolist():
        crowd = instance < 1000
        label_id = instance if crowd else instance // 1000
        if label_id in LABEL_IDS:
            mask = ids == instance
            xs, ys = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
            box = Box(xs[0], ys[0], xs[-1] + 1, ys[-1] + 1, LABEL_IDS.index(label_id), str(path))
            boxes.append(box._replace(crowd=crowd, area=float(np.count_nonzero(mask))))
    return ids.shape, boxes
