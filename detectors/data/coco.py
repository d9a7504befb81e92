"""COCO data sets: which files they are, where their images lie, and how one is written."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from detectors.data.coco_json import CocoFile, read_file
from detectors.data.elsewhere import Elsewhere
from detectors.data.index import Index, in_order
from detectors.data.inventory import Inventory
from detectors.data.layout import (
    further,
    home,
    meaning,
    parts_of,
    spelling,
    split_in,
    split_named,
    split_names,
)
from detectors.data.pairing import distance, locate
from detectors.data.records import Dataset, Sample, Splits
from detectors.files import writing
from detectors.files.reading import MAX_INDEX_BYTES, peek
from physaug_cuda.io import progress

_OTHER_TASK = re.compile(r"(captions|person_keypoints|panoptic|stuff|image_info|labels)_")
_SPLITS = {"train", "val", "test"}
_PROBES = 100  # images that are looked for in each folder that might hold them


def find_files(index: Index, others: Collection[Path]) -> list[Path]:
    """A file named `instances` stands for the others of its subset."""
    paths = {x: meaning(x.with_suffix("")) for x in index.files.of(".json") if x not in others}
    main = {x: subset for x, subset in paths.items() if x.name.startswith("instances")}
    index.files.read.update(x for x in paths if main and _OTHER_TASK.match(x.name))
    rest = [x for x in paths if x not in index.files.read and paths[x] not in main.values()]
    texts = ((x, peek(x, MAX_INDEX_BYTES)) for x in sorted({*main, *rest}))
    return [x for x, whole in texts if '"categories"' in whole and '"images"' in whole]


def read_json(path: Path, elsewhere: Elsewhere | None = None) -> Dataset:
    index = index_around(path, elsewhere)
    return index.dataset("coco", read(index, [path]))


def index_around(path: Path, elsewhere: Elsewhere | None, above: str = "annotations") -> Index:
    """The folders where the file's images may lie. Other files there are not its business."""
    is_nested = above == "labels"  # as `labels/det_20` is, beside `images/100k/val`
    tops = (x.parent for x in path.parents[: 1 + is_nested] if x.name.lower() == above)
    index = Index(next(tops, path.parent), elsewhere)
    index.files.add(index.files.root, 2 + is_nested, watched=False)
    return index


def read(
    index: Index, paths: Sequence[Path], parse: Callable[[Index, Path], CocoFile] = read_file
) -> Splits:
    root, found = index.files.root, {}
    optional = further([str(x.relative_to(root)) for x in paths])
    for path in paths:
        index.files.read.add(path)
        with index.tolerating() if str(path.relative_to(root)) in optional else nullcontext():
            file = parse(index, path)
            written = [x.file_name for x in file.images.values()]
            places = _find_images(index.files, path, paths, written)
            for folder, images in places.items():
                if index.elsewhere and not any(map(os.path.exists, images)):
                    lent = zip(index.elsewhere.find(written, path), images, strict=True)
                    images = [x or missing for x, missing in lent]
                found[path if len(places) == 1 else folder / path.stem] = file, images
    top = home((x.parent for x in (*paths, *found)), root)
    # Where `train` has a file for each of its folders, they are videos or cities, not conditions.
    owners = {x: [y for y in x.parents if split_named(y.name) and root in y.parents] for x in found}
    inner = {x: y[0] for x, y in owners.items() if y and meaning(x.parent.relative_to(y[0]))}
    inner = inner if any(split_named(x.name) == "train" for x in inner.values()) else {}
    names = split_names({inner.get(x, x): None for x in found}, top)
    if [*names.values()] == ["train"] and not split_in(paths[0].stem):  # the root may name it
        names = dict.fromkeys(names, split_named(paths[0].parent.name) or "train")

    def read_split(split: str) -> list[Sample]:
        joined = []
        for source in (x for x in found if names[inner.get(x, x)] == split):
            own = samples(index, *found[source])
            if source in inner:
                folder = source.parent.relative_to(inner[source])
                own = [replace(x, name=f"{folder}/{x.name}", image_id=None) for x in own]
            joined += own
        return joined

    return index.read_splits(in_order(sorted({*names.values()})), read_split)


def samples(index: Index, file: CocoFile, paths: Sequence[Path]) -> list[Sample]:
    labels, found, index.keeps_ids = index.merge(file.categories), [], True
    images = progress(file.images.items(), "Reading") if paths[1:] else file.images.items()
    for (name, image), path in zip(images, paths, strict=True):
        boxes = [box._replace(label=labels[box.label]) for box in image.boxes]
        is_there = os.path.exists(index.files.stand_ins.get(path, path))
        size = image.size or (None if is_there else file.usual_size)
        sample = index.fitted(name, path, size, boxes, file.upright)
        found.append(replace(sample, image_id=image.id, attributes=image.attributes))
    return found


def _find_images(
    files: Inventory, path: Path, peers: Sequence[Path], names: list[str]
) -> dict[Path, list[Path]]:
    """In the nearest folder whose name fits the file's. Else in each other one that has them."""
    own, *others = (x.relative_to(files.root).with_suffix("") for x in (path, *peers))
    wanted = meaning(own)
    foreign = {*(_SPLITS if wanted & _SPLITS else ()), *(y for x in others for y in meaning(x))}
    # Files that lie side by side may share one folder of images.
    taken = {spelling(x) for x in others if spelling(x) or x.parent != own.parent} - {spelling(own)}
    places = defaultdict(list)  # `train`, `train/images` and `images/train` are one place
    folders = (x.relative_to(files.root) for x in files.folders)
    for folder in sorted(folders, key=lambda x: distance(x, own)):
        if spelling(folder) not in taken and meaning(folder).isdisjoint(foreign - wanted):
            places[meaning(folder), spelling(folder)].append(files.root / folder)
    probes = names[:: len(names) // _PROBES + 1]
    near = sorted((x for x in places if x[0] <= wanted), key=lambda x: -len(x[0]))
    if not (chosen := [*islice((x for x in near if any(locate(probes, places[x]))), 1)]):
        hits = {x: sum(map(bool, locate(probes, bases))) for x, bases in places.items()}
        merits = {x: (hits[x], len(x[0] & wanted)) for x in places if hits[x]}
        chosen = [x for x in merits if merits[x] == max(merits.values())] or near[:1]
    # A `file_name` that names its split needs no other guide.
    top = [files.root] if all(any(map(split_named, parts_of(x)[:-1])) for x in probes) else []
    found: dict[tuple[Path, ...], Path] = {}
    for bases in [places[x] for x in chosen] or [[path.parent]]:
        located = zip(locate(names, [*bases, *top]), names, strict=True)
        found.setdefault(tuple(x or bases[0].joinpath(*parts_of(y)) for x, y in located), bases[0])
    return {folder: [*images] for images, folder in found.items()}


def write_json(path: Path, dataset: Dataset, samples: Sequence[Sample], suffix: str) -> None:
    """For images that are named `sample.name + suffix`, and lie as `read_sample` gives them."""
    images, annotations = list[dict[str, Any]](), list[dict[str, Any]]()
    categories = category_ids(dataset)
    for key, x in zip(image_ids(samples), samples, strict=True):
        height, width = x.size
        images.append({"id": key, "file_name": x.name + suffix, "height": height, "width": width})
        images[-1] |= {"attributes": dict(x.attributes)} if x.attributes else {}
        columns = (y.tolist() for y in (x.boxes, x.labels, x.areas, x.difficult, x.crowd))
        for (x0, y0, x1, y1), label, area, difficult, crowd in zip(*columns, strict=True):
            ids = {"id": len(annotations) + 1, "image_id": key, "category_id": categories[label]}
            # A crowd is the only kind of box that COCO's tools ignore.
            flags = {"iscrowd": 1, "ignore": 1, "true_iscrowd": int(crowd)} if difficult else {}
            box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": area, "iscrowd": int(crowd)}
            annotations.append(ids | box | flags)
    names = [{"id": x, "name": y} for x, y in zip(categories, dataset.classes, strict=True)]
    content = {"info": {}, "images": images, "categories": names, "annotations": annotations}
    writing.write_json(path, content, indent=None)


def image_ids(samples: Sequence[Sample]) -> list[int | str]:
    """Each sample's own, or else its position from 1."""
    return [at if x.image_id is None else x.image_id for at, x in enumerate(samples, 1)]


def category_ids(dataset: Dataset) -> list[int]:
    """Each class's own, or else its position from 1."""
    return list(dataset.category_ids or range(1, len(dataset.classes) + 1))
