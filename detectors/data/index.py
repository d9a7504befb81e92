"""Turns what any reader parsed into samples, and keeps count of what was left out or repaired."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from detectors.data.content import shared_files
from detectors.data.elsewhere import Elsewhere
from detectors.data.images import ELSEWHERE, read_frames
from detectors.data.inventory import Inventory
from detectors.data.layout import TYPES, further, home, split_in
from detectors.data.records import (
    Box,
    Dataset,
    Frame,
    Problem,
    Sample,
    Size,
    Splits,
    count_boxes,
    make_sample,
)
from physaug_cuda.io import MAX_PIXELS, InputError, abridged

_USUAL_SPLITS = {"train": 0, "val": 1, "test": 2}


def _alike(a: Size, b: Size) -> bool:
    """In their proportions, but for the rounding of a resized image."""
    return abs(a[0] * b[1] - a[1] * b[0]) <= max(sum(a), a[0] * b[1] / 100)


def _fit(boxes: Iterable[Box], size: Size) -> bool:
    return all(x.y1 <= size[0] + 2 and x.x1 <= size[1] + 2 for x in boxes)


def declared_size(height: float, width: float, where: str) -> Size | None:
    """None for the zeros that some tools write when they do not know."""
    if height * width > MAX_PIXELS:
        raise InputError(f"{where}: this size is past the limit of {MAX_PIXELS:,} pixels")
    return (round(height), round(width)) if min(height, width) >= 1 else None


def in_order(splits: Iterable[str]) -> list[str]:
    return sorted(splits, key=lambda split: _USUAL_SPLITS.get(split, len(_USUAL_SPLITS)))


class Index:
    """A data set while it is being read."""

    def __init__(self, root: Path, elsewhere: Elsewhere | None = None) -> None:
        self.files, self.elsewhere = Inventory(root), elsewhere
        self.rounding = 0.5  # pixels past the edge that are clipped without a word
        self.problems: list[Problem] = []
        self.labels: dict[str, int] = {}  # by class name, in the order that they were met
        self.ids: dict[int, str] = {}  # what the annotations number them as
        self.keeps_ids = False  # as results must, where ids are more than positions
        self.fixed = False  # no class is added, and the boxes of others are left out

    def report(self, kind: str, where: object) -> None:
        self.problems.append(Problem(kind, abridged(str(where))))

    def merge(self, classes: Mapping[int, str]) -> dict[int, int]:
        """Joins one file's classes to the others' by name. Returns a label for each of its ids."""
        uses: dict[str, int] = {}
        for key in sorted(classes):
            # JSON and YAML can spell half of a character, which no UTF-8 file can hold.
            name = unique = classes[key].encode(errors="backslashreplace").decode()
            while unique in uses:  # scores are reported and matched by name
                uses[name] += 1
                unique = f"{name} ({uses[name]})"
            uses[unique] = 1
            if unique not in self.labels and not self.fixed:
                if key in self.ids:  # it may be another spelling of the class that has this id
                    self.report("class is missing from another file's list (added)", name)
                self.labels[unique] = len(self.labels)
                self.ids[max(self.ids) + 1 if key in self.ids else key] = unique
                if unique != name:
                    self.report("class name used twice (numbered)", name)
        return {x: self.labels.get(name, -1) for x, name in zip(sorted(classes), uses, strict=True)}

    def read_splits(self, names: Collection[str], read: Callable[[str], list[Sample]]) -> Splits:
        """A `further` subset neither stops the others, nor changes their classes."""
        optional = [] if self.fixed else further(names)
        splits = {x: read(x) for x in names if x not in optional}
        self.fixed = bool(self.labels)
        for split in optional:
            with self.tolerating():
                splits[split] = read(split)
        self.fixed = False
        return splits

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.report("subset that cannot be read (left out)", error)

    def fitted(
        self, name: str, path: Path, declared: Size | None, boxes: list[Box], upright: bool = False
    ) -> Sample:
        """For boxes on an image of the `declared` size, which may have been turned or resized.

        `upright` boxes were drawn on the turned photo, whichever of its two sizes is declared.
        """
        path = self.files.stand_ins.get(path, path)
        if declared and not os.path.exists(path):
            self.report("image is missing", path)
            return self.sample(name, Frame(path, declared), boxes)
        try:
            frame, stored = read_frames(path)
        except InputError as error:
            raise error if os.path.exists(path) else InputError(f"{error}. {ELSEWHERE}") from None
        size, drawn = frame.size, declared or frame.size
        if drawn == stored.size != size or (_alike(drawn, stored.size) and not _alike(drawn, size)):
            if upright or (_fit(boxes, drawn[::-1]) and not _fit(boxes, drawn)):
                drawn = drawn[::-1]
            else:
                frame = stored
                if boxes and _fit(boxes, drawn[::-1]):
                    self.report("photo is labelled as stored (its EXIF turn is ignored)", path)
        if drawn != frame.size:
            contradicted = _fit(boxes, frame.size) and not _fit(boxes, drawn)
            if contradicted or not _alike(drawn, frame.size):
                raise InputError(
                    f"{path} is {size[1]}×{size[0]}, but its annotation declares "
                    f"{drawn[1]}×{drawn[0]}. Restore the image, or correct the annotation."
                )
            self.report("image was resized after labelling (boxes scaled)", path)
            boxes = [x.scaled(*np.divide(frame.size, drawn)) for x in boxes]
        return self.sample(name, frame, boxes)

    def sample(self, name: str, frame: Frame, boxes: Iterable[Box]) -> Sample:
        """With the usable boxes, clipped to the image."""
        (height, width), usable = frame.size, []
        for box in boxes:
            x0, y0, x1, y1, label, where = box[:6]
            if label < 0:
                self.report(
                    "box of a class that the training split does not have (left out)", where
                )
            elif 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height:
                usable.append(box)
            elif x1 <= x0 or y1 <= y0:
                self.report("box of zero or negative size (left out)", where)
            elif x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height:
                self.report("box outside the image (left out)", where)
            else:
                if max(-x0, -y0, x1 - width, y1 - height) > self.rounding:
                    self.report("box past the image's edge (clipped)", where)
                x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
                usable.append(box._replace(x0=x0, y0=y0, x1=x1, y1=y1))
        return make_sample(name, frame, usable)

    def dataset(self, format: str, splits: Splits, classes: Sequence[str] = ()) -> Dataset:
        """Without empty splits. The classes are in the order of their ids, or of `classes`."""
        kept = {x: sorted(splits[x], key=lambda y: y.name) for x in in_order(splits) if splits[x]}
        self.files.read.update(x.path for samples in kept.values() for x in samples)
        self._report_leaks(kept)
        if trained := kept.get("train") or [x for samples in kept.values() for x in samples]:
            counted, ignored = count_boxes(trained, len(self.labels))
            for name in compress(self.labels, (ignored > 0) & (counted == 0)):
                self.report("class has only difficult or iscrowd boxes (all ignored)", name)
        for kind, path in self.files.unread():
            self.report(kind, path)
        ids = {self.ids[key]: key for key in sorted(self.ids)}
        classes = list(classes or ids)
        if classes != list(self.labels):
            position = {name: at for at, name in enumerate(classes)}
            labels = np.array([position[name] for name in self.labels], np.int64)
            kept = {x: [replace(y, labels=labels[y.labels]) for y in kept[x]] for x in kept}
        root = home({x.parent for x in self.files.read}, self.files.root)
        category_ids = [ids[name] for name in classes] if self.keeps_ids else None
        return Dataset(format, root, classes, kept, [], category_ids, self.problems)

    def _report_leaks(self, splits: Splits) -> None:
        paths = {x: {y.path for y in splits[x]} for x in splits if x not in TYPES}
        trained, tested = paths.pop("train", set()), set[Path]()
        for split, own in paths.items():  # but not `trainval`, `train_small` or `all`
            if split_in(split) in ("val", "test") or not (split_in(split) or own > trained):
                tested |= own
        if trained and tested:
            sides = (sorted(filter(os.path.exists, x), key=str) for x in (tested, trained))
            for path in shared_files(*sides):
                self.report("image is both trained and tested on", path)
