"""What every reader gives, and every detector is scored against.

Boxes are `[x0, y0, x1, y1]` in continuous pixels: a whole image is `[0, 0, width, height]`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from physaug_cuda.io import InputError, tell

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

    @property
    def counted(self) -> NDArray[np.bool_]:
        """[n]: the boxes that are trained on, and that a detector has to find."""
        return ~(self.difficult | self.crowd)


Reader = Callable[[Sample], Pixels]  # must pickle, for loader workers


class Detections(NamedTuple):
    """One image's, in its own coordinates."""

    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class Problem:
    """Something that was left out or repaired."""

    kind: str  # the same words for all of a kind, such as "box of zero size"
    where: str  # the file, and the line if it has lines


@dataclass(frozen=True, eq=False)
class Dataset:
    format: str
    root: Path
    classes: list[str]
    splits: dict[str, list[Sample]]  # "train", "val", "test", and whatever else it has
    domains: list[str] = field(default_factory=list)  # the splits that are unseen test domains
    category_ids: list[int] | None = None  # one for each class, where the annotations give them
    problems: list[Problem] = field(default_factory=list)

    def problem_summary(self) -> list[str]:
        return sorted({problem.kind for problem in self.problems})

    def tell_problems(self) -> None:
        for line in self.problem_summary():
            tell(f"In the data: {line}")

    def split(self, name: str) -> list[Sample]:
        if not self.splits.get(name):
            found = ", ".join(key for key, samples in self.splits.items() if samples)
            raise InputError(f"{self.root} has no images in a split {name!r}. It has: {found}")
        return self.splits[name]
