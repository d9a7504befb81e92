"""YOLO's label files: rows of `class x y width height`, in fractions of the image."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detectors.data.index import Box, Index
from detectors.data.layout import files_in, subfolder
from detectors.data.parsing import MAX_LABEL_BYTES, number, read_lines
from detectors.data.records import Sample, Size
from physaug_cuda.io import InputError

MAX_CLASSES = 10_000  # where no list of names says how many there are


def label_text(sample: Sample) -> str:
    """Without difficult and crowd boxes, which the format cannot tell from the others."""
    height, width = sample.size
    keep = sample.counted
    corners = sample.boxes[keep] / (width, height, width, height)
    rows = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    return "".join(
        f"{label} {x:.9f} {y:.9f} {w:.9f} {h:.9f}\n"
        for label, (x, y, w, h) in zip(sample.labels[keep], rows, strict=True)
    )


def label_folder(images: Path) -> Path:
    """The same path with `labels` for its last `images`. Else labels lie beside the images."""
    for folder in (images, *images.parents):
        if folder.name.lower() in ("images", "jpegimages"):
            labels = subfolder(folder.parent, "labels")
            mirror = labels / images.relative_to(folder) if labels else images
            return mirror if mirror.is_dir() else images
    return images


class LabelReader:
    """Pairs each image with the label file of its name. `classes` may be empty if unknown."""

    def __init__(self, index: Index, classes: Sequence[str]) -> None:
        self._index = index
        self._classes = len(classes)
        self._folders: dict[Path, dict[str, Path]] = {}
        self.used: set[Path] = set()

    def find(self, image: Path) -> Path | None:
        folder = image.parent
        if folder not in self._folders:
            self._folders[folder] = {x.stem: x for x in files_in(label_folder(folder), (".txt",))}
        return self._folders[folder].get(image.stem)

    def sample(self, name: str, image: Path) -> Sample:
        frame, path = self._index.frame(image), self.find(image)
        if path is None:
            self._index.report("image without a label file (taken as empty)", image)
            return self._index.sample(name, frame, [])
        self.used.add(path)
        rows = read_lines(path, MAX_LABEL_BYTES)
        boxes = [self._box(row, where, frame.size) for row, where in rows if row[0] != "#"]
        return self._index.sample(name, frame, boxes)

    def report_unused(self) -> None:
        for images, labels in self._folders.items():
            for stem, path in labels.items():
                # Beside the images, a text file can be anything.
                if path not in self.used and stem != "classes" and path.parent != images:
                    self._index.report("label file without an image (left out)", path)

    def _box(self, row: str, where: str, size: Size) -> Box:
        first, *rest = row.split()
        if len(rest) < 4 or len(rest) % 2:
            raise InputError(
                f"{where}: expected a class and then `x y width height` or a polygon, "
                f"separated by spaces, but found {row!r:.60}"
            )
        label = self._label(first, where)
        values = [number(word, "a coordinate", where) for word in rest]
        if max(values) > 2 or min(values) < -1:
            raise InputError(f"{where}: coordinates must be fractions of the image, not pixels")
        height, width = size
        if len(values) == 4:
            x, y, w, h = values
            x, y, w, h = x * width, y * height, w * width / 2, h * height / 2
            return Box(x - w, y - h, x + w, y + h, label, where)
        xs, ys = np.array(values[::2]) * width, np.array(values[1::2]) * height
        area = abs(xs @ np.roll(ys, 1) - ys @ np.roll(xs, 1)) / 2
        return Box(xs.min(), ys.min(), xs.max(), ys.max(), label, where, area=area)

    def _label(self, word: str, where: str) -> int:
        label, count = number(word, "the class", where), self._classes or MAX_CLASSES
        if not (label.is_integer() and 0 <= label < count):
            raise InputError(f"{where}: class {word:.20} is not one of the ids 0 to {count - 1}")
        return int(label)
