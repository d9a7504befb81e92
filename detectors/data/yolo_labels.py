"""YOLO's label files: rows of `class x y width height`, in fractions of the image."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from detectors.data.index import Index, frame_of
from detectors.data.records import Box, Sample, Size
from detectors.files.reading import MAX_LABEL_BYTES, number, read_lines
from physaug_cuda.io import InputError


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


def read_labelled(
    index: Index, name: str, image: Path, path: Path | None, labels: Mapping[int, int]
) -> Sample:
    """`labels` has one for each class id that the file at `path` may use."""
    frame = frame_of(image)
    if path is None:
        index.report("image without a label file (taken as empty)", image)
        return index.sample(name, frame, [])
    rows = (x for x in read_lines(path, MAX_LABEL_BYTES) if x.value[0] != "#")
    return index.sample(name, frame, [_box(*row, frame.size, labels) for row in rows])


def _box(row: str, where: str, size: Size, labels: Mapping[int, int]) -> Box:
    first, *rest = row.split()
    # CVAT adds a track id. A keypoint's visibility is a whole number too, but is not the only one.
    if len(rest) % 2 and rest[-1].isdigit() and not any(map(str.isdigit, rest[4:-1])):
        rest.pop()
    if len(rest) < 4 or len(rest) % 2:
        raise InputError(
            f"{where}: expected a class and then `x y width height` or a polygon, separated by "
            f"spaces and with no confidence or keypoints, but found {row!r:.60}"
        )
    if (label := labels.get(number(first, "the class", where))) is None:  # type: ignore[call-overload]
        ids = f"{min(labels)} to {max(labels)}"
        raise InputError(f"{where}: class {first:.20} is not one of the ids {ids}")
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
