"""Pascal VOC: one XML file for each image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from detectors.data.index import Box, Index, declared_size, with_classes
from detectors.data.layout import by_name, by_split, files_in, subfolder, subfolders, walk
from detectors.data.parsing import flag, number, read_xml
from detectors.data.records import Dataset, Sample, Size
from physaug_cuda.io import SUFFIXES, InputError, progress

_XML = (".xml",)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(root: Path) -> bool:
    named = subfolder(root, "Annotations")
    if named and any(walk(named, _XML)):
        return True
    return any(files_in(annotations, _XML) for annotations, _ in _parts(root).values())


def read(root: Path) -> Dataset:
    reader = VocReader()
    if lists := split_lists(root):
        splits = reader.listed(root, lists)
    else:
        splits = {split: reader.unlisted(*part) for split, part in _parts(root).items()}
    dataset = reader.index.dataset("voc", root, reader.labels, splits)
    return with_classes(dataset, sorted(dataset.classes))


def split_lists(root: Path) -> dict[str, Path]:
    sets = subfolder(root, "ImageSets")
    return by_split(files_in(subfolder(sets, "Main") or sets, (".txt",))) if sets else {}


def _annotations(folder: Path) -> Path:
    return subfolder(folder, "Annotations", "box") or folder


def _images(folder: Path) -> Path:
    return subfolder(folder, "JPEGImages", "images", "image") or folder


def _parts(root: Path) -> dict[str, tuple[Path, Path]]:
    """Each split's annotations and images, where folders and not lists make the splits."""
    annotations, images = _annotations(root), _images(root)
    parts = {
        split: (_annotations(folder), _images(images / folder.name))
        for split, folder in by_split(subfolders(annotations)).items()
    }
    return parts or {"train": (annotations, images)}


class VocReader:
    """Numbers the classes as it meets them, unless it is given the only ones to keep."""

    def __init__(self, classes: Sequence[str] = ()) -> None:
        self.index = Index()
        self.labels = {name: at for at, name in enumerate(classes)}
        self._fixed = bool(classes)

    def listed(self, root: Path, lists: Mapping[str, Path]) -> dict[str, list[Sample]]:
        folder = _images(root)
        annotations, images = by_name(_annotations(root), _XML), by_name(folder, SUFFIXES)
        splits = {split: self.index.listed(path, folder.name) for split, path in lists.items()}
        samples = {}
        everything = {name: where for names in splits.values() for name, where in names.items()}
        for name, where in progress(everything.items(), "Reading annotations"):
            if name in annotations:
                image = images.get(name) or folder / f"{name}.jpg"
                samples[name] = self._sample(name, annotations[name], image)
            else:
                self.index.report("image without an annotation file (left out)", where)
        return {key: [samples[x] for x in names if x in samples] for key, names in splits.items()}

    def unlisted(self, annotation_folder: Path, folder: Path) -> list[Sample]:
        annotations, images = by_name(annotation_folder, _XML), by_name(folder, SUFFIXES)
        for name in sorted(images.keys() - annotations.keys()):
            self.index.report("image without an annotation file (left out)", images[name])
        samples = []
        for name, path in progress(annotations.items(), "Reading annotations"):
            if name in images or not images:  # annotations alone can still be inspected
                samples.append(self._sample(name, path, images.get(name) or folder / f"{name}.jpg"))
            else:
                self.index.report("label file without an image (left out)", path)
        return samples

    def _sample(self, name: str, path: Path, image: Path) -> Sample:
        """`filename` is never read: it is too often wrong."""
        top = read_xml(path)
        if top.tag != "annotation":
            raise InputError(f"{path}:{top.get('line')}: expected VOC's <annotation>")
        boxes = [self._box(x, f"{path}:{x.get('line')}") for x in top.findall("object")]
        frame = self.index.frame(image, _size(top, path))
        return self.index.sample(name, frame, filter(None, boxes))

    def _box(self, element: Element, where: str) -> Box | None:
        # Each file spells the name anew, and another kind of space must not make another class.
        name, corners = " ".join(element.findtext("name", "").split()), element.find("bndbox")
        if not name or corners is None:
            raise InputError(f"{where}: an <object> needs a <name> and a <bndbox>")
        if self._fixed and name not in self.labels:
            self.index.report(f"box of the other class {name!r} (left out)", where)
            return None
        x0, y0, x1, y1 = [number(corners.findtext(tag), tag, where) for tag in _CORNERS]
        if x0 < x1 and y0 < y1:  # a point or a line keeps its zero size, and so is left out
            x0, y0 = x0 - 1, y0 - 1  # corners count from 1, and both lie inside the box
        label = self.labels.setdefault(name, len(self.labels))
        difficult = flag(element.findtext("difficult"), "difficult", where)
        return Box(x0, y0, x1, y1, label, where, difficult)


def _size(top: Element, path: Path) -> Size | None:
    size = top.find("size")
    if size is None:
        return None
    where = f"{path}:{size.get('line')}"
    height, width = (
        number(size.findtext(x, "").strip() or 0, x, where) for x in ("height", "width")
    )
    return declared_size(height, width, where)
