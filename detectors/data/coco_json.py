"""COCO's ground truth and results. Records are named by position, as a file is often one line."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from detectors.data.index import Index, declared_size
from detectors.data.layout import parts_of
from detectors.data.records import (
    Box,
    Dataset,
    Detections,
    Frame,
    Problem,
    Sample,
    Size,
    make_sample,
)
from detectors.files.reading import LARGEST_NUMBER, read_json
from physaug_cuda.io import InputError

Record = TypeVar("Record")
Number = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
_IMAGE_KEYS = {"id", "file_name", "height", "width"}
_IMAGE_KEYS |= {"license", "flickr_url", "coco_url", "date_captured"}
_adapter: Any = cache(TypeAdapter)


@dataclass(slots=True)
class _Image:
    id: int | str
    file_name: Any = None
    height: Number | None = None
    width: Number | None = None


@dataclass(slots=True)
class _Category:
    id: int
    name: Any = None
    supercategory: Any = None


@dataclass(slots=True)
class _Annotation:
    image_id: int | str
    category_id: int
    bbox: list[Number] | None = None
    segmentation: Any = None
    area: Number | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    true_iscrowd: bool | None = None  # in our files, where difficult boxes pose as crowds


class CocoImage(NamedTuple):
    id: int | str | None
    file_name: str
    size: Size | None
    boxes: list[Box]  # with category ids for labels
    attributes: dict[str, str]


class CocoFile(NamedTuple):
    categories: dict[int, str]
    images: dict[str, CocoImage]  # by the names of their samples
    upright: bool  # Label Studio declares a turned photo's stored size
    usual_size: Size | None = None  # of an image that is missing, and declares none


def read_file(index: Index, path: Path, *, as_pycocotools: bool = False) -> CocoFile:
    """pycocotools takes no notice of `ignore`, nor of boxes whose category is not listed."""
    top = read_json(path)
    if not isinstance(top, dict) or not top.keys() >= {"images", "categories"}:
        raise InputError(f"{path} is no COCO ground truth: it needs `images` and `categories`")
    kinds = records(_Category, top["categories"], f"{path}: categories")
    categories: dict[int, str] = {}
    for kind, where in kinds:
        name = str(kind.name or kind.id).strip()
        if categories.setdefault(kind.id, name) != name:
            raise InputError(f"{where}: the category id {kind.id} is used twice")
    images: dict[str, CocoImage] = {}
    listed = records(_Image, top["images"], f"{path}: images")
    for (x, where), raw in zip(listed, top["images"], strict=True):
        size = declared_size(x.height or 0, x.width or 0, where)
        image = CocoImage(x.id, str(x.file_name or x.id), size, [], _image_attributes(raw))
        if images.setdefault(str(x.id), image) is not image:
            raise InputError(f"{where}: the image id {x.id!r} is used twice")
    for y, where in records(_Annotation, top.get("annotations", []), f"{path}: annotations"):
        if str(y.image_id) not in images:
            index.report("box of an image that is not listed (left out)", where)
        elif y.category_id in categories:
            is_ours = y.true_iscrowd is not None
            difficult = bool(y.ignore) and (is_ours or not as_pycocotools)
            crowd = bool(y.true_iscrowd if is_ours else y.iscrowd)
            corners = _corners(y.bbox or _bounds(y, where), where)
            box = Box(*corners, y.category_id, where, difficult, crowd, y.area)
            images[str(y.image_id)].boxes.append(box)
        elif as_pycocotools:
            index.report("box of a category that is not listed (left out)", where)
        else:
            raise InputError(
                f"{where}: category_id {y.category_id} is not among the file's categories"
            )
    # Roboflow starts with a parent of all classes, which must not take the name of one of them.
    used = {box.label for image in images.values() for box in image.boxes}
    if 0 not in used and any(
        x.id and x.name == x.supercategory == categories.get(0) for x, _ in kinds
    ):
        categories.pop(0, None)
    to_pixels(index, path, list(images.values()))
    upright = "labelstudio" in str(top.get("info")).lower().replace(" ", "")
    return CocoFile(categories, named(list(images.values())), upright)


def attributes_of(record: Any) -> dict[str, str]:
    """An object's plain values, as text."""
    items = record.items() if isinstance(record, dict) else ()
    plain = {key: x for key, x in items if isinstance(x, str | int | float)}
    texts = {key: str(x).lower() if isinstance(x, bool) else str(x) for key, x in plain.items()}
    return {key: " ".join(x.split()) for key, x in texts.items() if x.strip()}


def _image_attributes(image: dict[str, Any]) -> dict[str, str]:
    further = attributes_of({key: image[key] for key in image if key not in _IMAGE_KEYS})
    return further | attributes_of(image.get("extra")) | attributes_of(image.get("attributes"))


def records(kind: type[Record], value: Any, place: str) -> list[tuple[Record, str]]:
    """Each with its place."""
    try:
        found = _adapter(GenericAlias(list, kind)).validate_python(value)
    except ValidationError as errors:
        error = errors.errors()[0]
        # Below a record's own keys, only those of a nested record help to find the place.
        keys = (x for x in error["loc"][2:] if isinstance(x, str) and x not in ("int", "str"))
        steps = (*error["loc"][:2], *keys)
        inside = "".join(f"[{x}]" if isinstance(x, int) else f": {x}" for x in steps)
        rule = error["msg"].removeprefix("Input ").split(" or an instance")[0]
        problem = f"{rule.replace('0' * 100, 'e100')}, but is {error['input']!r:.40}"
        problem = "is missing" if error["type"] == "missing" else problem
        raise InputError(f"{place}{inside} {problem}") from None
    return [(record, f"{place}[{at}]") for at, record in enumerate(found)]


def _corners(bbox: list[float], where: str) -> tuple[float, float, float, float]:
    if len(bbox) != 4:
        raise InputError(f"{where}: bbox must be [x, y, width, height], but is {bbox!r:.60}")
    return bbox[0], bbox[1], bbox[0] + bbox[2], bbox[1] + bbox[3]


def to_pixels(index: Index, path: Path, images: list[CocoImage]) -> None:
    """Azure ML writes every box in fractions of its image."""
    boxes = [box for image in images for box in image.boxes]
    if all(max(box[:4]) < 1.1 for box in boxes) and any(x % 1 for box in boxes for x in box[:4]):
        index.report("boxes are fractions of the image (scaled to pixels)", path)
        for image in images:
            if image.boxes and not image.size:
                raise InputError(f"{path}: boxes are fractions, but {image.file_name} has no size")
            image.boxes[:] = [
                x._replace(area=None if (x.area or 0) > 1 else x.area).scaled(*image.size or ())
                for x in image.boxes
            ]


def _bounds(record: _Annotation, where: str) -> list[float]:
    if not isinstance(record.segmentation, list) or not record.segmentation:
        raise InputError(f"{where}: it needs a bbox, or else a polygon")
    polygons = records(list[Number], record.segmentation, f"{where}: segmentation")
    xs, ys = ([x for polygon, _ in polygons for x in polygon[at::2]] or [0] for at in (0, 1))
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def named(images: list[CocoImage]) -> dict[str, CocoImage]:
    """`a.jpg` and `a.png` can both be there, and are then told apart by their positions."""
    names = ["/".join(parts_of(os.path.splitext(x.file_name)[0])) or "image" for x in images]
    while len(counts := Counter(names)) < len(names):
        names = [name if counts[name] == 1 else f"{name}~{at}" for at, name in enumerate(names, 1)]
    return dict(zip(names, images, strict=True))


@dataclass(slots=True)
class _Result:
    image_id: int | str
    category_id: int
    bbox: list[Number]
    score: Number
    file_name: str | None = None
    category: Any = None


def read_truth(path: Path) -> Dataset:
    """One split `val`."""
    index = Index(path)
    return index.dataset("coco", {"val": truth_samples(index, path)})


def truth_samples(index: Index, path: Path) -> list[Sample]:
    """With the boxes that pycocotools counts, and paths as they are written."""
    file = read_file(index, path, as_pycocotools=True)
    labels, index.keeps_ids, samples = index.merge(file.categories), True, []
    for name, x in file.images.items():
        boxes = [box._replace(label=labels[box.label]) for box in x.boxes]
        frame = Frame(Path(*parts_of(x.file_name)), x.size or (0, 0))
        samples.append(
            replace(make_sample(name, frame, boxes), image_id=x.id, attributes=x.attributes)
        )
    return samples


def read_results(path: Path, truth: Dataset) -> list[Detections]:
    """One for each sample. Names count before ids. What is left out joins the truth's problems."""
    top, samples = read_json(path), truth.split("val")
    listed = top.get("annotations") if isinstance(top, dict) else top
    found = records(_Result, listed, f"{path}: detections")
    images = _match_files({x.file_name: where for x, where in found if x.file_name}, samples)
    by_id = {str(x.image_id): x for x in samples}
    labels = {key: at for at, key in enumerate(truth.category_ids or ())}
    names = {name: at for at, name in enumerate(truth.classes)}
    detected = {names.get(str(x.category)) for x, _ in found}
    rows: dict[Sample, list[tuple[float, ...]]] = {x: [] for x in samples}
    for x, where in found:
        if (sample := images.get(x.file_name or "") or by_id.get(str(x.image_id))) is None:
            raise InputError(
                f"{where}: the ground truth has no image with the id {x.image_id!r:.80}"
            )
        by_number = labels.get(x.category_id)
        label = names.get(str(x.category)) if x.category else by_number
        # An unknown name is another class, unless its id points to one that nothing else names.
        if label is None and x.category and (detected == {None} or by_number not in detected):
            raise InputError(
                f"{where}: the ground truth has no category {x.category!r:.80}. "
                f"Use its names, which are: {', '.join(truth.classes)}"
            )
        if label is None:
            truth.problems.append(
                Problem("detection of a category that the truth lacks (left out)", where)
            )
        else:
            rows[sample].append((*_corners(x.bbox, where), x.score, label))
    tables = (np.array(x, np.float64).reshape(-1, 6) for x in rows.values())
    return [Detections(x[:, :4], x[:, 4], x[:, 5].astype(np.int64)) for x in tables]


def _match_files(names: dict[str, str], samples: list[Sample]) -> dict[str, Sample]:
    """One path must be the end of the other. A copy may have another suffix."""
    if all(str(x.path) == str(x.image_id) for x in samples):  # it has no file names
        return {}
    whole, ends = defaultdict(list), defaultdict(list)
    for sample in samples:
        parts = tuple(parts_of(os.path.splitext(sample.path)[0]))
        whole[parts].append(sample)
        for start in range(1, len(parts)):
            ends[parts[start:]].append(sample)
    owners: dict[Sample, str] = {}
    for name, where in names.items():
        stem, suffix = os.path.splitext(name)
        parts = tuple(parts_of(stem))
        shorter = (whole[parts[x:]] for x in range(len(parts)) if parts[x:] in whole)
        fits = whole.get(parts) or ends.get(parts) or next(shorter, [])
        fits = [x for x in fits if x.path.suffix == suffix] or fits
        if len(fits) != 1:
            count = "several images" if fits else "no image"
            raise InputError(f"{where}: the ground truth has {count} whose path ends as {name!r}")
        if (other := owners.setdefault(fits[0], name)) != name:
            raise InputError(
                f"{where}: {other} and {name} are both {fits[0].path}. Score one folder at a time."
            )
    return {name: sample for sample, name in owners.items()}
