"""COCO results, and the ground truth to score them against. No image is opened."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic.dataclasses import dataclass

from detectors.data.coco_json import Number, corners, read_file, records
from detectors.data.index import Index
from detectors.data.layout import parts_of
from detectors.data.records import Dataset, Detections, Frame, Problem, Sample, make_sample
from detectors.files.reading import read_json
from physaug_cuda.io import InputError


@dataclass(slots=True)
class _Result:
    image_id: int | str
    category_id: int
    bbox: list[Number]
    score: Number
    file_name: str | None = None
    category: Any = None


def read_truth(path: Path) -> Dataset:
    """One split `val`, with the boxes that pycocotools counts, and paths as they are written."""
    index = Index(path)
    file = read_file(index, path, as_pycocotools=True)
    labels, index.keeps_ids, samples = index.merge(file.categories), True, []
    for name, x in file.images.items():
        boxes = [box._replace(label=labels[box.label]) for box in x.boxes]
        frame = Frame(Path(*parts_of(x.file_name)), x.size or (0, 0))
        samples.append(replace(make_sample(name, frame, boxes), image_id=x.id))
    return replace(index.dataset("coco", {"val": samples}), root=path)


def read_results(path: Path, truth: Dataset) -> list[Detections]:
    """One for each sample. Names count before ids. What is left out joins the truth's problems."""
    top, samples = read_json(path), truth.split("val")
    found = records(
        _Result, top.get("annotations") if isinstance(top, dict) else top, f"{path}: detections"
    )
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
            rows[sample].append((*corners(x.bbox, where), x.score, label))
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
        options = (
            whole.get(parts),
            ends.get(parts),
            *(whole.get(parts[x:]) for x in range(len(parts))),
        )
        fits = next(filter(None, options), [])
        fits = [x for x in fits if x.path.suffix == suffix] or fits
        if len(fits) != 1:
            count = "several images" if fits else "no image"
            raise InputError(f"{where}: the ground truth has {count} whose path ends as {name!r}")
        if (other := owners.setdefault(fits[0], name)) != name:
            raise InputError(
                f"{where}: {other} and {name} are both {fits[0].path}. Score one folder at a time."
            )
    return {name: sample for sample, name in owners.items()}
