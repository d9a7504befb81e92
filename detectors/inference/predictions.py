"""Runs detectors over any images, and writes pictures and COCO results."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from tqdm import tqdm

from detectors.data import coco
from detectors.data.images import list_images, read_image
from detectors.data.records import Detections
from detectors.files.folders import claim
from detectors.files.text import write_json
from detectors.inference.predictor import Predictor
from detectors.report.boxes import draw_boxes
from detectors.report.pictures import contact_sheet, save_picture
from physaug_cuda.io import InputError


class Source(NamedTuple):
    path: Path
    id: int | str
    as_stored: bool = False


class Sources(NamedTuple):
    images: dict[str, Source]  # by the path below the folder that holds them all
    categories: dict[str, int] | None = None  # the ids that an annotation file gives


def find_images(paths: list[Path]) -> Sources:
    categories = None
    if [path.suffix.lower() for path in paths] == [".json"]:
        dataset = coco.read_json(paths[0].absolute())
        samples = [sample for split in dataset.splits.values() for sample in split]
        ids = zip(samples, coco.image_ids(samples), strict=True)
        sources = [Source(sample.path, key, sample.as_stored) for sample, key in ids]
        categories = dict(zip(dataset.classes, coco.category_ids(dataset), strict=True))
    else:
        files = dict.fromkeys(Path(os.path.abspath(x)) for path in paths for x in list_images(path))
        sources = [Source(file, key) for key, file in enumerate(files, 1)]
    if not sources:
        raise InputError(f"{paths[0]} lists no images")
    shared = os.path.commonpath([source.path.parent for source in sources])
    return Sources({x.path.relative_to(shared).as_posix(): x for x in sources}, categories)


def write_predictions(
    predictors: Mapping[str, Predictor], sources: Sources, out: Path, draw_from: float | None
) -> list[str]:
    """Draws detections with a score of `draw_from` or more. Returns a line for each bad image."""
    categories = {name: _category_ids(x, sources.categories) for name, x in predictors.items()}
    pictures = _picture_names(list(sources.images))
    for source in sources.images.values():
        if source.path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{source.path} lies in {out}, where results go. Give another --out.")
    claim(out, {"command": "predict"})
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in predictors}
    failures = []
    for name, source in tqdm(sources.images.items(), unit="image", leave=False, disable=None):
        try:
            pixels = read_image(source.path, as_stored=source.as_stored)
        except InputError as error:
            failures.append(str(error))
            continue
        panels = []
        for run, predictor in predictors.items():
            found = predictor(pixels)
            results[run] += _as_coco(found, source.id, name, predictor.classes, categories[run])
            if draw_from is not None:
                panels.append((run, draw_boxes(pixels, found, predictor.classes, draw_from)))
        if panels:
            picture = contact_sheet([panels]) if len(panels) > 1 else Image.fromarray(panels[0][1])
            save_picture(picture, out / "pictures" / pictures[name])
    for number, records in enumerate(results.values(), 1):
        suffix = f"-{number}" if len(results) > 1 else ""
        write_json(out / f"detections{suffix}.json", records, indent=None)
    return failures


def _picture_names(names: list[str]) -> dict[str, str]:
    """`a.jpg` stays, and `a.png` becomes `a.png.jpg`."""
    pictures, taken = {}, set(names)
    for name in names:
        picture = name
        if not name.lower().endswith((".jpg", ".jpeg")):
            while picture in taken:
                picture += ".jpg"
            taken.add(picture)
        pictures[name] = picture
    return pictures


def _category_ids(predictor: Predictor, given: dict[str, int] | None) -> list[int]:
    if given is None:
        return predictor.category_ids
    if missing := [name for name in predictor.classes if name not in given]:
        raise InputError(f"the annotation file has no category {missing[0]!r} of {predictor.path}")
    return [given[name] for name in predictor.classes]


def _as_coco(
    found: Detections, image_id: int | str, file_name: str, classes: list[str], ids: list[int]
) -> list[dict[str, Any]]:
    return [
        {
            "image_id": image_id,
            "file_name": file_name,
            "category_id": ids[label],
            "category": classes[label],
            "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
            "score": round(score, 6),
        }
        for (x0, y0, x1, y1), score, label in zip(
            found.boxes.round(2).tolist(), found.scores.tolist(), found.labels, strict=True
        )
    ]
