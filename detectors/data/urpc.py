"""URPC2019's layout: the originals, and a folder of restyled copies for each water type."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from detectors.data import coco, subsets, voc, yolo
from detectors.data.coco_json import truth_samples
from detectors.data.images import read_frames
from detectors.data.index import Index
from detectors.data.layout import ORIGINALS, TYPES, home
from detectors.data.pairing import pair
from detectors.data.records import Dataset, Frame, Sample, Splits
from detectors.data.yolo import URPC_CLASSES, label_text
from detectors.data.yolo_names import find_indexes, names_in_settings, read_settings
from detectors.files.writing import write_text
from physaug_cuda.io import InputError, progress, walk

SUFFIX, SHEET, UNFINISHED = ".jpg", "water_types.png", ".unfinished"


def find_root(index: Index) -> Path | None:
    """The folder that holds water types, or originals with their labels beside them."""
    files = index.files
    found = {x for x in files.folders if x.name in TYPES}
    found |= {x.parent for x in files.of(".txt") if x.parent.name in ORIGINALS}
    tops = [*{x.parent for x in found - {files.root}}]
    return tops[0] if tops == [home(tops, files.root)] else None


def voc_dataset(index: Index, splits: Splits) -> Dataset:
    """Any VOC data set. URPC's own is known by its classes, and keeps their usual order."""
    index.keeps_ids = False  # VOC's classes have none, whatever other files lie beside them
    if {*index.labels, "waterweeds"} == {*URPC_CLASSES}:  # later editions dropped that class
        return index.dataset("urpc", splits, URPC_CLASSES)
    kind = "urpc" if any(map(splits.get, TYPES)) else "voc"
    return index.dataset(kind, splits, sorted(index.labels))


def read(index: Index, root: Path) -> Dataset:
    files = index.files
    if (root / UNFINISHED).exists():  # new images may lie beside old labels
        raise InputError(f"{root} is not finished. Run its `physaug-detect water` command again.")
    given = {x: names_in_settings(read_settings(x), [root]) for x in find_indexes(index)}
    images = {x: subsets.named(files.images_in(root / x), root / x) for x in (*ORIGINALS, *TYPES)}
    labels = pair((x for own in images.values() for x in own.values()), files.of(".txt"))
    files.read.update(given, labels.values(), [root / SHEET])
    splits, default = {}, URPC_CLASSES
    if is_voc := any(map(voc.is_annotation, files.of(".xml"))):
        copies = {path for x in TYPES for path in images[x].values()}
        splits = voc.read(index, [x for x in files.images if x not in copies])
        default = default if {*index.labels} <= {*default} else sorted(index.labels)
    exact = {x: _read_exact(index, root / "annotations" / f"{x}.json") for x in ORIGINALS.values()}
    chosen: dict[str, subsets.Named] = {}  # what YOLO's files are read for
    for folder, split in (ORIGINALS | TYPES).items():
        own = images[folder]
        if folder in TYPES:
            wanted = chosen.get(split) or {x.name for x in splits.get(split, ())} or own
            chosen[folder] = {x: own[x] for x in own if x in wanted and own[x] in labels}
        elif split not in splits:
            chosen[split] = _listed(index, own, root / f"{split}.txt")
    for split, samples in yolo.read_splits(index, chosen, labels, given, default).items():
        splits[split] = [_restored(x, exact[TYPES.get(split, split)].get(x.name)) for x in samples]
    for folder in (x for x in TYPES if (root / x).is_dir()):
        for x in progress(splits[TYPES[folder]], f"Reading {folder}"):
            if x.name in chosen[folder]:
                continue
            if path := images[folder].get(x.name):
                splits[folder].append(_moved(x, read_frames(path)[0]))
            else:  # it fails where it is read, and is never replaced by the original
                path = root / folder / f"{x.name}{x.path.suffix}"
                index.report("restyled image is missing", path)
                splits[folder].append(replace(x, path=path))
    if is_voc:
        return voc_dataset(index, splits)
    # The source's ids may run in another order than its classes.
    order = next((x for x in given.values() if sorted(x) == sorted(index.labels)), [])
    return index.dataset("urpc", splits, order)


def write_labels(out: Path, dataset: Dataset, folder: str, samples: Sequence[Sample]) -> None:
    """Labels the JPEGs of `out/folder`, and removes the labelled ones that are no longer samples.

    YOLO's files cannot hold difficult boxes, crowds, areas or ids, so a COCO file adds those.
    """
    labels = {out / folder / f"{x.name}.txt": x for x in samples}
    for path in walk(out / folder).files:
        if path.suffix == ".txt" and path not in labels and path.with_suffix(SUFFIX).exists():
            path.with_suffix(SUFFIX).unlink()
            path.unlink()
    for path, sample in labels.items():
        write_text(path, label_text(sample))
    if folder in ORIGINALS:
        lines = [f"{folder}/{x.name}{SUFFIX}\n" for x in samples]
        write_text(out / f"{ORIGINALS[folder]}.txt", "".join(lines))
    exact = out / "annotations" / f"{(ORIGINALS | TYPES)[folder]}.json"
    coco.write_json(exact, dataset, samples, SUFFIX)
    settings = {split: name for name, split in ORIGINALS.items() if (out / name).is_dir()}
    text = yaml.safe_dump({**settings, "names": dataset.classes}, allow_unicode=True)
    write_text(out / "data.yaml", text)


def _read_exact(index: Index, path: Path) -> dict[str, Sample]:
    if not path.exists():
        return {}
    index.files.read.add(path)
    return {x.name: x for x in truth_samples(index, path)}


def _restored(sample: Sample, exact: Sample | None) -> Sample:
    """With all that its text file cannot hold, unless that file was edited."""
    if exact is None or not all(exact.size):
        return sample
    exact = _moved(exact, Frame(sample.path, sample.size, depth=sample.depth))
    labels, boxes = exact.labels[exact.counted], exact.boxes[exact.counted]
    is_same = np.array_equal(labels, sample.labels) and np.allclose(boxes, sample.boxes, atol=0.01)
    return exact if is_same else sample


def _listed(index: Index, images: subsets.Named, listing: Path) -> subsets.Named:
    """The folder's images, or those of them that its list names if it has one."""
    if not listing.is_file():
        return images
    names, found = {path: name for name, path in images.items()}, {}
    for name, image, where in subsets.listed(index, [listing], names):
        if image not in names:
            raise InputError(f"{where}: cannot find the image {name:.200}")
        found[names[image]] = image
    return found


def _moved(original: Sample, frame: Frame) -> Sample:
    """The original's boxes, in the same fractions of an image that may have been resized."""
    y, x = frame.size[0] / original.size[0], frame.size[1] / original.size[1]
    boxes, areas = original.boxes * (x, y, x, y), original.areas * x * y
    return replace(original, boxes=boxes, areas=areas, **frame._asdict())
