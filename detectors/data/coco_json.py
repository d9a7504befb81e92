"""Checks the records of a COCO JSON file. They are named by position: it is often one line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detectors.data.index import declared_size
from detectors.data.parsing import number, read_json
from detectors.data.records import Size
from physaug_cuda.io import InputError

Record = dict[str, Any]


@dataclass
class CocoImage:
    id: int | str
    file_name: str
    size: Size | None
    annotations: list[tuple[Record, str]] = field(default_factory=list)


@dataclass
class CocoFile:
    path: Path
    categories: dict[int, str]
    images: list[CocoImage]
    strays: list[str]  # where annotations name an image that the file does not list


def read_file(path: Path) -> CocoFile:
    top = read_json(path)
    if not isinstance(top, dict) or not top.keys() >= {"images", "categories"}:
        raise InputError(f"{path} is no COCO ground truth: it needs `images` and `categories`")
    categories: dict[int, str] = {}
    for record, where in records(top["categories"], path, "categories"):
        key = category_id(record, where, "id")
        name = str(record.get("name") or key).strip()
        if categories.setdefault(key, name) != name:
            raise InputError(f"{where}: the category id {key} is used twice")
    images: dict[str, CocoImage] = {}
    for record, where in records(top["images"], path, "images"):
        image = _image(record, where)
        if images.setdefault(str(image.id), image) is not image:
            raise InputError(f"{where}: the image id {image.id!r} is used twice")
    strays = []
    for record, where in records(top.get("annotations", []), path, "annotations"):
        if owner := images.get(str(image_id(record, where))):
            owner.annotations.append((record, where))
        else:
            strays.append(where)
    return CocoFile(path, categories, list(images.values()), strays)


def records(value: Any, path: Path, name: str) -> Iterator[tuple[Record, str]]:
    if not isinstance(value, list):
        raise InputError(f"{path}: expected a list of {name}")
    for at, record in enumerate(value):
        where = f"{path}: {name}[{at}]"
        if not isinstance(record, dict):
            raise InputError(f"{where}: expected an object, but found {record!r:.40}")
        yield record, where


def image_id(record: Record, where: str, key: str = "image_id") -> int | str:
    value = record.get(key)
    return value if isinstance(value, str) else category_id(record, where, key)


def category_id(record: Record, where: str, key: str = "category_id") -> int:
    value = record.get(key)
    if type(value) is int:  # a float would round a long one
        return value
    if not (found := number(value, key, where)).is_integer():
        raise InputError(f"{where}: {key} must be a whole number, but is {found}")
    return int(found)


def corners(record: Record, where: str) -> tuple[float, float, float, float]:
    bbox = record.get("bbox")
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise InputError(f"{where}: bbox must be [x, y, width, height], but is {bbox!r:.60}")
    x, y, width, height = [number(value, "each value of bbox", where) for value in bbox]
    return x, y, x + width, y + height


def _image(record: Record, where: str) -> CocoImage:
    key = image_id(record, where, "id")
    height, width = (number(record.get(side) or 0, side, where) for side in ("height", "width"))
    return CocoImage(key, str(record.get("file_name") or key), declared_size(height, width, where))
