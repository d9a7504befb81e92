"""Turns what any reader parsed into samples, and keeps count of what was left out or repaired."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detectors.data.images import image_size
from detectors.data.layout import parts_of
from detectors.data.parsing import read_lines
from detectors.data.records import Dataset, Problem, Sample, Size
from physaug_cuda.io import MAX_PIXELS, SUFFIXES, InputError, abridged

_ROUNDING = 0.5  # pixels past the edge that are clipped without a word
_USUAL_SPLITS = {"train": 0, "val": 1, "test": 2}


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    label: int
    where: str
    difficult: bool = False
    crowd: bool = False
    area: float | None = None  # by default the box's own


class Frame(NamedTuple):
    """The image that boxes were drawn on."""

    path: Path
    size: Size
    as_stored: bool = False


def declared_size(height: float, width: float, where: str) -> Size | None:
    """None for the zeros that some tools write when they do not know."""
    if height < 1 or width < 1:
        return None
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{where}: {width:g}×{height:g} is past the limit of {MAX_PIXELS:,} pixels"
        )
    return round(height), round(width)


def make_sample(name: str, frame: Frame, boxes: Sequence[Box]) -> Sample:
    """With the boxes exactly as they are."""
    areas = [(x.x1 - x.x0) * (x.y1 - x.y0) if x.area is None else x.area for x in boxes]
    return Sample(
        name=name,
        path=frame.path,
        size=frame.size,
        boxes=np.array([box[:4] for box in boxes], np.float64).reshape(-1, 4),
        labels=np.array([box.label for box in boxes], np.int64),
        difficult=np.array([box.difficult for box in boxes], np.bool_),
        crowd=np.array([box.crowd for box in boxes], np.bool_),
        areas=np.array(areas, np.float64),
        as_stored=frame.as_stored,
    )


def with_classes(dataset: Dataset, classes: Sequence[str]) -> Dataset:
    """Renumbers the labels for another list, which holds all of the data set's own names."""
    position = {name: at for at, name in enumerate(classes)}
    labels = np.array([position[name] for name in dataset.classes], np.int64)
    splits = {
        split: [replace(sample, labels=labels[sample.labels]) for sample in samples]
        for split, samples in dataset.splits.items()
    }
    return replace(dataset, classes=list(classes), splits=splits, category_ids=None)


class Index:
    """A data set while it is being read."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def report(self, kind: str, where: object) -> None:
        self.problems.append(Problem(kind, abridged(str(where))))

    def frame(self, path: Path, declared: Size | None = None) -> Frame:
        """An annotation's `declared` size tells which way up a rotated photo was labelled."""
        if declared and not os.path.exists(path):
            self.report("image is missing", path)
            return Frame(path, declared)
        size = image_size(path)
        if declared in (None, size):
            return Frame(path, size)
        if declared == image_size(path, as_stored=True):
            return Frame(path, declared, as_stored=True)
        self.report("declared size is not the image's (boxes not rescaled)", path)
        return Frame(path, size)

    def sample(self, name: str, frame: Frame, boxes: Iterable[Box]) -> Sample:
        """With the usable boxes, clipped to the image."""
        usable = (self._usable(box, *frame.size) for box in boxes)
        return make_sample(name, frame, [box for box in usable if box])

    def _usable(self, box: Box, height: int, width: int) -> Box | None:
        x0, y0, x1, y1 = box[:4]
        if 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height:
            return box
        if x1 <= x0 or y1 <= y0:
            self.report("box of zero or negative size (left out)", box.where)
            return None
        if x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height:
            self.report("box outside the image (left out)", box.where)
            return None
        if max(-x0, -y0, x1 - width, y1 - height) > _ROUNDING:
            self.report("box past the image's edge (clipped)", box.where)
        return box._replace(x0=max(x0, 0), y0=max(y0, 0), x1=min(x1, width), y1=min(y1, height))

    def listed(self, path: Path, folder: str | None = None) -> dict[str, str]:
        """A list's sample names, each with its line. Whatever leads up to `folder` is cut off."""
        names: dict[str, str] = {}
        for line, where in read_lines(path):
            parts = parts_of(line)
            start = max((at + 1 for at, part in enumerate(parts) if part == folder), default=0)
            name = "/".join(parts[start:])
            stem, suffix = os.path.splitext(name)
            if names.setdefault(stem if suffix.lower() in SUFFIXES else name, where) != where:
                self.report("image listed twice (read once)", where)
        return names

    def dataset(
        self, format: str, root: Path, classes: Iterable[str], splits: Mapping[str, list[Sample]]
    ) -> Dataset:
        """In a fixed order, and without empty splits."""
        order = sorted(splits, key=lambda split: _USUAL_SPLITS.get(split, len(_USUAL_SPLITS)))
        kept = {x: sorted(splits[x], key=lambda sample: sample.name) for x in order if splits[x]}
        trained_on = {sample.path for sample in kept.get("train", [])}
        for sample in (*kept.get("val", []), *kept.get("test", [])):
            if sample.path in trained_on:
                self.report("image is both trained and tested on", sample.path)
        return Dataset(format, root, self._distinct(classes), kept, problems=self.problems)

    def _distinct(self, classes: Iterable[str]) -> list[str]:
        """Scores are reported and matched by name."""
        uses: dict[str, int] = {}
        for given in classes:
            # JSON and YAML can spell half of a character, which no UTF-8 file can hold.
            name = unique = given.encode(errors="backslashreplace").decode()
            while unique in uses:
                uses[name] += 1
                unique = f"{name} ({uses[name]})"
            if unique != name:
                self.report("class name used twice (numbered)", name)
            uses[unique] = 1
        return list(uses)
