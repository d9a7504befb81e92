"""BDD100K's detection labels in Scalabel's JSON: a file for each split, or for each image."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from detectors.data import coco
from detectors.data.coco_json import CocoFile, CocoImage, Number, attributes_of, named, records
from detectors.data.index import Index, declared_size
from detectors.data.per_image import LabelFiles
from detectors.data.records import Box, Dataset, Sample
from detectors.files.reading import peek, read_json
from physaug_cuda.io import SUFFIXES, InputError

# The classes, and what becomes of other names, are those of BDD100K's own evaluation.
_ROAD_USERS = ("pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle")
CLASSES = (*_ROAD_USERS, "traffic light", "traffic sign")
_RENAMED = {"person": "pedestrian", "motor": "motorcycle", "bike": "bicycle"}
_RENAMED |= {"van": "car", "caravan": "car"}
_IGNORED = {"other person": "pedestrian", "other vehicle": "car", "trailer": "truck"}
_SIZE = 720, 1280  # of an image that is missing
_RELEASES = ("det_", "bdd100k_labels_images_", "")  # the newest wins over other files with boxes

_FRAMES = re.compile(r'"(labels|frames)"\s*:')
_COCO = re.compile(r'"(images|annotations|file_name|bbox)"\s*:')


@dataclass(slots=True)
class _Corners:
    x1: Number
    y1: Number
    x2: Number
    y2: Number


@dataclass(slots=True)
class _Flags:
    crowd: bool | None = None
    ignored: bool | None = None


@dataclass(slots=True)
class _Label:
    category: str | None = None
    box2d: _Corners | None = None
    attributes: _Flags | None = None


@dataclass(slots=True)
class _Size:
    height: Number
    width: Number


@dataclass(slots=True)
class _Frame:
    name: str
    labels: Any = None
    attributes: dict[str, Any] | None = None
    size: _Size | None = None


@dataclass(slots=True)
class _Category:
    name: str
    subcategories: Any = None


@dataclass(slots=True)
class _Config:
    categories: Any = None
    imageSize: _Size | None = None


def is_labels(start: str) -> bool:
    return bool(_FRAMES.search(start)) and '"name"' in start and not _COCO.search(start)


def find_files(index: Index) -> tuple[list[Path], list[Path]]:
    """Those with boxes for a split each, and those for an image each."""
    lists, singles = [], []
    for path in index.files.of(".json"):
        if is_labels(start := peek(path)):
            if '"objects"' in start and '"frames"' in start:
                singles.append(path)
            elif re.search(r'"box2d"\s*:\s*\{', start) or path.name.startswith(_RELEASES[:2]):
                lists.append(path)
    return lists, singles


def read(index: Index, lists: Sequence[Path], singles: Sequence[Path] = ()) -> Dataset:
    index.rounding += 1  # a corner on the image's edge is past it once its pixel is added
    releases = ([x for x in lists if x.name.startswith(y)] for y in _RELEASES)
    paths = next(filter(None, releases), [])
    if paths and (not singles or paths[0].name.startswith(_RELEASES[:2])):
        splits = coco.read(index, paths, _read_file)
    else:
        files = LabelFiles(index, index.files.images, singles)
        splits = files.read(_sample, files.find_lists())
    return index.dataset("bdd100k", splits)


def _sample(index: Index, name: str, image: Path, path: Path) -> Sample:
    file = _read_file(index, path)
    if len(file.images) != 1:
        raise InputError(f"{path} must label one image")
    return replace(coco.samples(index, file, [image])[0], name=name)


def _read_file(index: Index, path: Path) -> CocoFile:
    frames, config = _frames(read_json(path), path)
    leaves = _leaves(config.categories, f"{path}: config: categories")
    ids = {name: at for at, name in enumerate(dict.fromkeys(leaves) or CLASSES, 1)}
    images: dict[str, CocoImage] = {}
    for frame, place in records(_Frame, frames, f"{path}: frames"):
        labels = records(_Label, frame.labels or [], f"{place}: labels")
        boxes = [box for label in labels if (box := _box(index, *label, ids))]
        given = frame.size or config.imageSize
        size = declared_size(given.height, given.width, place) if given else None
        name = frame.name.strip()
        name += "" if Path(name).suffix.lower() in SUFFIXES else ".jpg"
        image = CocoImage(None, name, size, boxes, attributes_of(frame.attributes))
        if images.setdefault(name, image) is not image:
            raise InputError(f"{place}: the name {name!r:.80} is used twice")
    categories = {at: name for name, at in ids.items()}
    return CocoFile(categories, named([*images.values()]), False, _SIZE)


def _frames(top: Any, path: Path) -> tuple[Any, _Config]:
    """From any of the three forms of a file."""
    if not isinstance(top, dict):
        return top, _Config()
    [(config, _)] = records(_Config, [top.get("config") or {}], f"{path}: config")
    match top:
        case {"name": _, "frames": [{"objects": labels}]}:
            return [top | {"labels": labels}], config
        case {"name": _, "frames": [{"objects": _}, *_]}:
            raise InputError(f"{path} labels several frames of a video, and not one image")
    return top.get("frames"), config


def _leaves(categories: Any, place: str) -> Iterator[str]:
    for x, where in records(_Category, categories or [], place):
        yield from _leaves(x.subcategories, where) if x.subcategories else [x.name]


def _box(index: Index, label: _Label, where: str, ids: dict[str, int]) -> Box | None:
    name, corners = " ".join((label.category or "").split()), label.box2d
    if corners is None:
        if name.split("/")[0] not in ("lane", "area", "drivable area"):
            index.report("label without a box2d (left out)", where)
        return None
    if not name:
        raise InputError(f"{where}: a box needs a category")
    flags = label.attributes or _Flags()
    crowd = bool(flags.crowd or flags.ignored)
    if name not in ids and (usual := _RENAMED.get(name) or _IGNORED.get(name)) in ids:
        name, crowd = str(usual), crowd or name in _IGNORED
    if name not in ids:  # it may be a misspelling
        index.report(f"class {name!r:.40} is not among the expected ones (added)", where)
    key = ids.setdefault(name, len(ids) + 1)
    # Both corners are pixels inside the box.
    return Box(corners.x1, corners.y1, corners.x2 + 1, corners.y2 + 1, key, where, crowd=crowd)
