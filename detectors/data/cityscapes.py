"""Cityscapes, from mmdetection's JSON files or else from the instance masks."""

from pathlib import Path

import numpy as np

from detectors.data import coco
from detectors.data.index import Index
from detectors.data.pairing import pair
from detectors.data.records import Box, Dataset, Size, Splits
from detectors.data.subsets import by_folders
from physaug_cuda.io import InputError, in_threads, open_image, progress

CLASSES = ("person", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle")
LABEL_IDS = (24, 25, 26, 27, 28, 31, 32, 33)
JSON, MASK = "instancesonly_filtered", "_gtFine_instanceIds.png"


def find_files(index: Index) -> list[Path]:
    """The JSON files, or else the masks. Those of `test` hold nothing: its labels are withheld."""
    files = index.files
    found = [x for x in files.of(".json") if x.name.startswith(JSON)]
    found = found or [x for x in files.of(".png") if x.name.endswith(MASK)]
    if found:
        everything = (*found, *files.images)
        files.read.update(x for x in everything if x.parent.parent.name == "test")
        files.read.update(x for x in found if x.stem.endswith("_test"))
    return [x for x in found if x not in files.read]


def read(index: Index, paths: list[Path]) -> Dataset:
    splits = coco.read(index, paths) if paths[0].suffix == ".json" else _read_masks(index, paths)
    if sorted(index.labels) != sorted(CLASSES):
        raise InputError(f"{paths[0]}: the categories must be {', '.join(CLASSES)}")
    return index.dataset("cityscapes", splits, CLASSES)


def _read_masks(index: Index, paths: list[Path]) -> Splits:
    index.merge(dict(zip(LABEL_IDS, CLASSES, strict=True)))
    index.keeps_ids = True
    index.files.read.update(paths)
    masks = pair(index.files.images, paths, lambda x: _photo(x).stem)
    masks |= {_photo(x): x for x in sorted({*paths} - {*masks.values()})}
    splits = {}
    for split, images in by_folders(masks, masks, index.files.root, {}).items():
        found = in_threads(_read_mask, map(masks.__getitem__, images.values()))
        both = zip(images.items(), progress(found, f"Reading {split}", len(images)), strict=True)
        splits[split] = [index.fitted(*image, *mask) for image, mask in both]
    return splits


def _photo(mask: Path) -> Path:
    return Path(str(mask).replace(MASK, "_leftImg8bit.png").replace("/gtFine/", "/leftImg8bit/"))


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
