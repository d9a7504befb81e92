"""KITTI's 2D object labels, with one text file for each image."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.data.index import Index
from detectors.data.layout import split_named
from detectors.data.per_image import LabelFiles
from detectors.data.records import Box, Dataset, Sample
from detectors.files.reading import MAX_LABEL_BYTES, number, peek, read_lines
from physaug_cuda.io import InputError

_COLUMNS = "truncated occluded alpha left top right bottom height width length x y z rotation score"
# YOLO's rows start with a number, and those of a calibration file with a name and a colon.
_ROW = re.compile(r"^[ \t]*[^\W\d][^\s:]*([ \t]+[-+.\d][-+.,\deE]*){8}", re.MULTILINE)
_YOLO_ROW = re.compile(r"\d+([ \t]+[-.\de]+){4}")
_PROBES = 20  # files of a folder that are asked for its format, since many may be empty


def find_labels(index: Index) -> list[Path]:
    """None where they were converted: YOLO's files in a `labels` folder win."""
    found = []
    for folder, paths in index.files.by_folder(".txt").items():
        starts = [peek(x, 4096) for x in paths[:_PROBES]]
        if any(map(_ROW.search, starts)):
            found += paths
        elif "labels" in folder.parts[-2:] and any(map(_YOLO_ROW.match, starts)):
            return []
    return found


def read(index: Index, labels: Collection[Path]) -> Dataset:
    files = index.files
    files.read.update(x for x in files.of(".txt") if x.parent.name in ("calib", "planes"))
    found = LabelFiles(index, files.images, labels)
    lists = found.find_lists()
    if "test" in lists and _is_withheld(lists, labels):
        files.read.update(withheld := lists.pop("test"))
        index.report("list of the test images, which have no labels (left out)", withheld[0])
    splits = found.read(_sample, lists)
    for samples in splits.values():
        # Without `image_2`, so that a name does not depend on which folder was given.
        top = os.path.commonpath([os.path.dirname(x.name) for x in samples] or [""])
        samples[:] = [_spread(x, x.name.removeprefix(f"{top}/"), index) for x in samples]
    return index.dataset("kitti", splits, sorted(index.labels))


def _is_withheld(lists: Mapping[str, Sequence[Path]], labels: Collection[Path]) -> bool:
    """`testing` numbers its images from 0 again, so its list seems to name those of `training`."""
    rows = {x: {row.value for path in lists[x] for row in read_lines(path)} for x in lists}
    free = {x.stem for x in labels}.difference(*(rows.get(x, ()) for x in ("train", "val")))
    folders = {x.parent.parent.name for x in labels}
    return {*map(split_named, folders)} == {"train"} and not rows["test"] <= free


def _sample(index: Index, name: str, image: Path, path: Path) -> Sample:
    rows = (x for x in read_lines(path, MAX_LABEL_BYTES) if x.value[0] != "#")
    return index.fitted(name, image, None, [_box(index, *row) for row in rows])


def _box(index: Index, row: str, where: str) -> Box:
    name, *rest = row.split()
    if len(rest) not in (14, 15):
        raise InputError(
            f"{where}: expected KITTI's 15 columns, or 16 with a score, separated by spaces, "
            f"but found {len(rest) + 1}: {row!r:.60}"
        )
    values = [number(x, what, where) for x, what in zip(rest, _COLUMNS.split(), strict=False)]
    x0, y0, x1, y1 = values[3:7]
    if 0 <= x0 < x1 < 1 and 0 <= y0 < y1 < 1:
        raise InputError(f"{where}: corners must be pixels, not fractions of the image")
    if name.lower() == "dontcare":  # `_spread` labels it, once all classes are known
        return Box(x0, y0, x1, y1, 0, where, crowd=True)
    if not index.fixed:
        index.labels.setdefault(name, len(index.labels))
    return Box(x0, y0, x1, y1, index.labels.get(name, -1), where)


def _spread(x: Sample, name: str, index: Index) -> Sample:
    """A crowd excuses only detections of its own class, so `DontCare` is one of every class."""
    count = len(index.labels)
    rows = np.repeat(np.arange(len(x.crowd)), np.where(x.crowd, count, 1))
    own = {key: getattr(x, key)[rows] for key in ("boxes", "labels", "difficult", "crowd", "areas")}
    own["labels"][own["crowd"]] = np.tile(np.arange(count), x.crowd.sum())
    return replace(x, name=name, **own)
