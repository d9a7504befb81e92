"""What every reader gives, and every detector is scored against.

Boxes are `[x0, y0, x1, y1]` in continuous pixels: a whole image is `[0, 0, width, height]`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from physaug_cuda.io import InputError, printable, tell

Pixels = NDArray[np.uint8]  # [H, W, 3], RGB
Size = tuple[int, int]  # (height, width)


@dataclass(frozen=True, eq=False)
class Sample:
    """An image and its usable boxes."""

    name: str  # unique in its split: a relative path with `/` and no suffix
    path: Path
    size: Size  # of the image that the boxes were drawn on
    boxes: NDArray[np.float64]  # [n, 4]
    labels: NDArray[np.int64]  # [n], indices into the data set's classes
    difficult: NDArray[np.bool_]  # [n], neither trained on nor counted as missed
    crowd: NDArray[np.bool_]  # [n], the same, and any number of detections may fall inside
    areas: NDArray[np.float64]  # [n], of the mask if there is one, for COCO's size ranges
    image_id: int | str | None = None  # where the annotations give one
    as_stored: bool = False  # the boxes were drawn without obeying the EXIF orientation
    depth: int | None = None  # the bits that a 16-bit file uses, where they are fewer
    attributes: Mapping[str, str] = field(default_factory=dict)  # such as weather; in no digest

    @property
    def counted(self) -> NDArray[np.bool_]:
        """[n]: the boxes that are trained on, and that a detector has to find."""
        return ~(self.difficult | self.crowd)


Splits = dict[str, list[Sample]]
Reader = Callable[[Sample], Pixels]  # must pickle, for loader workers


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

    def scaled(self, y: float, x: float) -> "Box":
        corners = self.x0 * x, self.y0 * y, self.x1 * x, self.y1 * y
        return Box(*corners, *self[4:8], self.area and self.area * x * y)


class Frame(NamedTuple):
    """The image that boxes were drawn on."""

    path: Path
    size: Size
    as_stored: bool = False
    depth: int | None = None


def make_sample(name: str, frame: Frame, boxes: Sequence[Box]) -> Sample:
    """With the boxes exactly as they are."""
    areas = [(x.x1 - x.x0) * (x.y1 - x.y0) if x.area is None else x.area for x in boxes]
    return Sample(
        name=name,
        boxes=np.array([box[:4] for box in boxes], np.float64).reshape(-1, 4),
        labels=np.array([box.label for box in boxes], np.int64),
        difficult=np.array([box.difficult for box in boxes], np.bool_),
        crowd=np.array([box.crowd for box in boxes], np.bool_),
        areas=np.array(areas, np.float64),
        **frame._asdict(),
    )


def count_boxes(samples: Sequence[Sample], classes: int) -> NDArray[np.int64]:
    """[2, classes]: the boxes that count, and the difficult ones and crowds."""
    bins = np.concatenate([x.labels + classes * ~x.counted for x in samples])
    return np.bincount(bins, minlength=2 * classes).reshape(2, classes)


class Detections(NamedTuple):
    """One image's, in its own coordinates."""

    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    labels: NDArray[np.int64]


class Problem(NamedTuple):
    """Something that was left out or repaired."""

    kind: str  # the same words for all of a kind, such as "box of zero size"
    where: str  # the file, and the line if it has lines


@dataclass(frozen=True, eq=False)
class Dataset:
    format: str
    root: Path
    classes: list[str]
    splits: Splits  # "train", "val", "test", and whatever else it has
    domains: list[str] = field(default_factory=list)  # the splits that are unseen test domains
    category_ids: list[int] | None = None  # one for each class, where the annotations give them
    problems: list[Problem] = field(default_factory=list)

    def split(self, name: str) -> list[Sample]:
        if not self.splits.get(name):
            found = ", ".join(key for key, samples in self.splits.items() if samples)
            raise InputError(f"{self.root} has no images in a split {name!r}. It has: {found}")
        return self.splits[name]

    def problem_places(self) -> dict[str, list[str]]:
        """By kind, and relative to the root."""
        places: dict[str, list[str]] = {}
        for kind, where in self.problems:
            places.setdefault(kind, []).append(where.removeprefix(f"{self.root}{os.sep}"))
        return places

    def problem_summary(self) -> list[str]:
        """One line for each kind, with its count and its first place."""
        return [
            printable(f"{len(places):,} × {kind}{', first' if places[1:] else ''}: {places[0]}")
            for kind, places in self.problem_places().items()
        ]

    def tell_problems(self) -> None:
        for line in self.problem_summary():
            tell(f"In the data: {line}")
