"""Finds out which reader a folder or an index file needs."""

from __future__ import annotations

import os
from pathlib import Path

from detectors.data import cityscapes, coco, dwd, toy, urpc, voc, yolo
from detectors.data.layout import subfolders
from detectors.data.records import Dataset
from detectors.data.yolo_names import INDEX_SUFFIXES
from physaug_cuda.io import InputError

_MAX_WRAPPERS = 3  # as in VOCtrainval/VOCdevkit/VOC2007

# The more particular layout comes first: DWD is also VOC, and URPC is also YOLO.
_FOLDER_READERS = [
    (dwd.recognises, dwd.read),
    (cityscapes.recognises, cityscapes.read),
    (urpc.recognises, urpc.read),
    (yolo.has_index, yolo.read),
    (voc.recognises, urpc.read_voc),
    (yolo.recognises, yolo.read),
    (coco.recognises, coco.read),
]


def open_dataset(source: str | Path) -> Dataset:
    """Indexes a data set's folder or index file. The string `toy` gives a generated set."""
    try:
        path = (
            toy.cached() if source == "toy" else Path(os.path.abspath(os.path.expanduser(source)))
        )
        dataset = _read_folder(path) if path.is_dir() else _read_file(path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or source}: {error.strerror}") from None
    if not dataset.splits:
        raise InputError(f"{path} looks like {dataset.format}, but it has no labelled images")
    return dataset


def _read_folder(root: Path) -> Dataset:
    folder = root
    for _ in range(_MAX_WRAPPERS + 1):
        for recognises, read in _FOLDER_READERS:
            if recognises(folder):
                return read(folder)
        inside = subfolders(folder)
        if len(inside) != 1:
            break
        folder = inside[0]
    raise InputError(
        f"found no data set in {root}. Give the folder that holds VOC's Annotations, YOLO's "
        "images and labels, COCO's JSON files or Cityscapes' gtFine, or give an index file."
    )


def _read_file(path: Path) -> Dataset:
    path.stat()  # a misspelt folder is reported as missing, and not as a file of the wrong kind
    suffix = path.suffix.lower()
    if suffix == ".json":
        return cityscapes.read_json(path) if cityscapes.is_json(path) else coco.read_json(path)
    if suffix in INDEX_SUFFIXES:
        return yolo.read_index(path)
    if suffix in (".txt", ".list"):
        return yolo.read_list(path)
    raise InputError(
        f"{path} is no index file. Give the data set's folder, a COCO .json, a YOLO .yaml, "
        "or Darknet's .data or .txt."
    )
