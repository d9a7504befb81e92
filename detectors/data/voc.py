"""Pascal VOC, with one XML file for each image, and the Diverse Weather Dataset, which is five."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from detectors.data.index import Index, declared_size
from detectors.data.per_image import LabelFiles
from detectors.data.records import Box, Dataset, Sample, Splits
from detectors.files.reading import number, peek, read_xml
from physaug_cuda.io import InputError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")

DWD_CLASSES = ("bus", "bike", "car", "motor", "person", "rider", "truck")
DWD_TARGETS = ("night_sunny", "dusk_rainy", "night_rainy", "daytime_foggy")

# Each split's weather, and the list that it is read from.
_DWD_LISTS = {x: ("daytime_(clear|sunny)", x) for x in ("train", "test")}
_DWD_LISTS |= {x: (x, "train") for x in DWD_TARGETS}


def is_annotation(path: Path) -> bool:
    return bool(re.search(r"<annotation[\s>]", peek(path, 1024)))


def read(
    index: Index, images: Collection[Path], lists: Mapping[str, Sequence[Path]] | None = None
) -> Splits:
    files = LabelFiles(index, images, index.files.of(".xml"), is_annotation)
    return files.read(_sample, lists or files.find_lists(), only_listed=bool(lists))


def _sample(index: Index, name: str, image: Path, path: Path) -> Sample:
    """`filename` is never read: it is too often wrong."""
    top = read_xml(path)
    if top.tag != "annotation":
        raise InputError(f"{path}:{top.get('line')}: expected VOC's <annotation>")
    boxes = [_box(index, x, f"{path}:{x.get('line')}") for x in top.findall("object")]
    declared = None
    if (size := top.find("size")) is not None:
        where = f"{path}:{size.get('line')}"
        sides = [number(size.findtext(x, "").strip() or 0, x, where) for x in ("height", "width")]
        declared = declared_size(sides[0], sides[1], where)
    return index.fitted(name, image, declared, [box for box in boxes if box])


def _box(index: Index, element: Element, where: str) -> Box | None:
    # Each file spells the name anew, and another kind of space must not make another class.
    name, corners = " ".join(element.findtext("name", "").split()), element.find("bndbox")
    if not name or corners is None:
        raise InputError(f"{where}: an <object> needs a <name> and a <bndbox>")
    if index.fixed and name not in index.labels:
        index.report(f"box of the other class {name!r} (left out)", where)
        return None
    x0, y0, x1, y1 = [number(corners.findtext(tag), tag, where) for tag in _CORNERS]
    if 0 <= x0 < x1 < 1 and 0 <= y0 < y1 < 1:
        raise InputError(f"{where}: corners must be pixels, not fractions of the image")
    if x0 < x1 and y0 < y1:  # a point or a line keeps its zero size, and so is left out
        x0, y0 = x0 - 1, y0 - 1  # corners count from 1, and both lie inside the box
    flag = element.findtext("difficult", "").strip().lower()
    easy = flag in ("0", "false", "none", "", "unspecified")
    difficult = not easy and (flag == "true" or number(flag, "difficult", where) != 0)
    return Box(x0, y0, x1, y1, index.labels.setdefault(name, len(index.labels)), where, difficult)


def find_dwd_lists(index: Index) -> dict[str, list[Path]]:
    paths = [x for x in index.files.of(".txt") if "imagesets" in str(x).lower()]
    spelt = {x: str(x.relative_to(index.files.root)).lower().replace("-", "_") for x in paths}
    return {
        split: [path]
        for split, (weather, name) in _DWD_LISTS.items()
        for path in paths
        if re.search(rf"\b{weather}/(.+/)?imagesets/(main/)?{name}\.txt$", spelt[path])
    }


def read_dwd(index: Index, lists: Mapping[str, Sequence[Path]]) -> Dataset:
    for split in sorted(_DWD_LISTS.keys() - lists.keys()):
        index.report("split is missing (left out)", split)
    index.merge(dict(enumerate(DWD_CLASSES)))
    index.fixed = True
    dataset = index.dataset("dwd", read(index, index.files.images, lists))
    return replace(dataset, domains=[name for name in DWD_TARGETS if name in dataset.splits])
