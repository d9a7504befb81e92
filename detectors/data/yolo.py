"""YOLO data sets: by `data.yaml`, Darknet's lists or folders, with a text file for each image."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from detectors.data import subsets
from detectors.data.images import ELSEWHERE, read_frames
from detectors.data.index import Index, in_order
from detectors.data.layout import IMAGE_FOLDERS, ORIGINALS, home, split_named, split_names, words
from detectors.data.pairing import locate, pair
from detectors.data.records import Box, Sample, Size, Splits
from detectors.data.subsets import Named
from detectors.data.yolo_names import class_names, names_in_settings, read_settings
from detectors.files.reading import MAX_LABEL_BYTES, number, peek, read_lines
from physaug_cuda.io import SUFFIXES, InputError, progress

URPC_CLASSES = ["echinus", "starfish", "holothurian", "scallop", "waterweeds"]
MAX_CLASSES = 10_000  # where no list of names says how many there are

_IMAGE = re.compile(r"\.(jpe?g|png|bmp|tiff?|webp)\s*$", re.IGNORECASE | re.MULTILINE)
_NO_SPLIT = re.compile(r"names|classes|nc|download|backup|results|.*(path|root|dir)", re.IGNORECASE)


def read(index: Index, indexes: Sequence[Path], lists: Sequence[Path] = ()) -> Splits:
    """`indexes` are `data.yaml` files or Darknet's, and `lists` are lists of images."""
    files, root = index.files, index.files.root
    chosen, given = dict[Path, Named](), {}
    for path in indexes:
        given[path], found = _read_index(index, path)
        chosen |= found
    if not chosen:
        if not lists:
            files.add(root)
        sources = {x: [x] for x in lists} or subsets.find_lists(index, files.images)
        chosen = {x: _images(index, paths, [root, root.parent]) for x, paths in sources.items()}
    names = split_names(chosen, home((x.parent for x in chosen), root))
    listed = {names[source]: images for source, images in chosen.items()}
    used = dict.fromkeys(x for images in listed.values() for x in images.values())
    own = [x for x in files.images if x not in used]
    watched = {x.parent for x in files.images}
    for folder in sorted(watched | {x.parent for x in used}):  # labels may lie outside the root
        for place in (folder, *label_folders(folder)):
            files.add(place, 0, watched=folder in watched)
    labels: dict[Path, Path] = {}
    for images in (used, own):
        labels |= pair(
            images, (x for x in files.of(".txt") if x not in files.read), mirrored=bool(labels)
        )
        files.read.update(labels.values())
    if not labels:
        raise InputError(f"found no image in {root} with a label file of its name. {ELSEWHERE}")
    splits = subsets.by_folders([*used, *own], labels, root, listed) if own else listed
    return read_splits(index, splits, labels, given)


def read_splits(
    index: Index,
    splits: Mapping[str, Named],
    labels: Mapping[Path, Path],
    given: Mapping[Path, list[str]],
    default: Sequence[str] = (),
) -> Splits:
    """`labels` has each image's file, and `given` the class names of each index file."""
    order = [x for split in in_order(splits) for x in splits[split].values() if x in labels]
    folders = {labels[image].parent: image.parent for image in order}
    names = class_names(index, folders, given) or {x: [*default] for x in folders if default}
    first, is_theirs = 0, any(x.name in ORIGINALS for x in folders)
    is_theirs &= all(x.suffix == ".data" or not given[x] for x in given)
    if is_theirs and URPC_CLASSES in names.values():  # DG-YOLO's authors number these from 1
        first = int(not any(re.search(r"(?m)^0\b", peek(labels[x])) for x in order))
    ids = {x: index.merge(dict(enumerate(y, first))) for x, y in names.items()}
    numbers = {} if ids else {x: x for x in range(MAX_CLASSES)}

    def read_one(name: str, image: Path) -> Sample:
        frame, _ = read_frames(index.files.stand_ins.get(image, image))
        if image not in labels:
            index.report("image without a label file (taken as empty)", image)
            return index.sample(name, frame, [])
        known = ids[labels[image].parent] if ids else numbers
        rows = (x for x in read_lines(labels[image], MAX_LABEL_BYTES) if x.value[0] != "#")
        return index.sample(name, frame, [_box(*row, frame.size, known) for row in rows])

    samples = index.read_splits(
        splits, lambda x: [read_one(*y) for y in progress(splits[x].items(), f"Reading {x}")]
    )
    if not ids and order:
        index.report("no class names (numbers are used)", index.files.root)
        last = max(x.labels.max(initial=0) for own in samples.values() for x in own)
        index.merge({x: str(x) for x in range(last + 1)})
    return samples


def _read_index(index: Index, path: Path) -> tuple[list[str], dict[Path, Named]]:
    """Its class names and its splits. Any key that leads to images is a split."""
    root, settings = path.parent, read_settings(path)
    index.files.read.add(path)
    if "kpt_shape" in settings:  # their rows would pass for polygons
        raise InputError(f"{settings['kpt_shape'].where}: labels with keypoints cannot be read")
    # Darknet's paths start at the program's folder, which is usually the one above.
    bases = [root, root.parent] if path.suffix.lower() == ".data" else [root]
    if "path" in settings and isinstance(settings["path"].value, str):
        bases.insert(0, root / settings["path"].value)
    if index.files.stand_ins:  # its paths lead to where the images once were
        return names_in_settings(settings, bases), {}
    written = []
    for key, (value, where) in settings.items():
        split = split_named(key) or "_".join(words(key))
        items = value if isinstance(value, list) else [value]
        paths = [x for x in items if isinstance(x, str) and "://" not in x]
        if split_named(key) and paths != items:
            raise InputError(f"{where}: {key} must be a path, or a list of paths")
        if split and not _NO_SPLIT.fullmatch(key):
            written += [(split, x, where) for x in paths]
    sources, located = defaultdict(list), locate([item for _, item, _ in written], bases)
    for (split, item, where), found in zip(written, located, strict=True):
        if found and (
            split_named(split) or found.is_dir() or _IMAGE.search(f"{item}\n{peek(found)}")
        ):
            sources[root / split].append(found)
        elif split in ("train", "val"):
            raise InputError(
                f"{where}: cannot find {item:.200}, nor its end in {root}. {ELSEWHERE}"
            )
        elif not found and (split == "test" or split in item or "images" in item.lower()):
            index.report("split is missing (left out)", where)
    splits = {split: _images(index, paths, bases) for split, paths in sources.items()}
    return names_in_settings(settings, bases), {x: y for x, y in splits.items() if y}


def _images(index: Index, sources: Sequence[Path], bases: Sequence[Path]) -> Named:
    """Of folders, lists and image files. They are named below the folder that holds them all."""
    folders = [x for x in sources if x.is_dir()]
    images = [x for x in sources if x.suffix.lower() in SUFFIXES and x.is_file()]
    for folder in folders:
        index.files.add(folder)
        images += index.files.images_in(folder)
    if lists := sorted({*sources} - {*folders, *images}):
        for name, image, where in subsets.listed(index, lists, index.files.images, bases):
            if image is None:
                raise InputError(f"{where}: cannot find the image {name:.200}. {ELSEWHERE}")
            images.append(image)
    tops = {*map(os.path.dirname, images), *map(str, folders)}
    return subsets.named(images, Path(os.path.commonpath(tops))) if images else {}


def label_folders(images: Path) -> list[Path]:
    """The same path with `labels` for its last `images`."""
    top = next((x for x in (images, *images.parents) if x.name.lower() in IMAGE_FOLDERS), None)
    return [x / images.relative_to(top) for x in top.parent.glob("[lL]abels")] if top else []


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
