"""Runs detectors over any images, and writes pictures and COCO results."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from detectors.data import coco
from detectors.data.class_names import check_renames, listed, renamed, spelt_as
from detectors.data.images import list_images, read_image
from detectors.data.records import Detections
from detectors.files.writing import claimed, write_json
from detectors.inference.loading import AnyModel
from detectors.report.figures import contact_sheet, draw_boxes, save_picture
from physaug_cuda.io import InputError, attempt, failures, tell

Categories = dict[int, tuple[int, str]]  # each label's id and name


class _Source(NamedTuple):
    path: Path
    id: int | str
    as_stored: bool = False
    depth: int | None = None
    results: str = ""  # a folder of their own, where one annotation file fits several


class Predictions:
    def __init__(self, paths: list[Path], renames: Mapping[str, str]) -> None:
        self._categories, self._renames = None, renames
        if [path.suffix.lower() for path in paths] == [".json"]:
            dataset = coco.read_json(paths[0].absolute())
            dataset.tell_problems()
            fits_several = len(dataset.splits) > 1
            sources = [
                _Source(x.path, key, x.as_stored, x.depth, split if fits_several else "")
                for split, samples in dataset.splits.items()
                for x, key in zip(samples, coco.image_ids(samples), strict=True)
            ]
            self._categories = dict(zip(dataset.classes, coco.category_ids(dataset), strict=True))
        else:
            files = dict.fromkeys(os.path.abspath(x) for path in paths for x in list_images(path))
            sources = [_Source(Path(file), key) for key, file in enumerate(files, 1)]
        if not sources:
            raise InputError(f"{paths[0]} lists no images")
        shared = os.path.commonpath([source.path.parent for source in sources])
        self.images = {x.path.relative_to(shared).as_posix(): x for x in sources}

    def write(self, runs: Mapping[str, AnyModel], out: Path, drawn: float | None) -> list[str]:
        """Draws detections with a score of `drawn` or more. Returns a line for each bad image."""
        check_renames(self._renames, [name for x in runs.values() for name in x.classes])
        names = {run: renamed(x.classes, self._renames) for run, x in runs.items()}
        categories = {run: self._category_ids(run, x, names[run]) for run, x in runs.items()}
        for source in self.images.values():
            if source.path.resolve().is_relative_to(out.resolve()):
                raise InputError(f"{source.path} lies in {out}, where results go. Give another.")
        results = {x.results: {run: list[Any]() for run in runs} for x in self.images.values()}
        pictures = _picture_names(list(self.images))

        def predict(name: str) -> None:
            source, panels = self.images[name], []
            pixels = read_image(source.path, as_stored=source.as_stored, depth=source.depth)
            for run, predictor in runs.items():
                found, about = predictor(pixels), {"image_id": source.id, "file_name": name}
                results[source.results][run] += _as_coco(found, about, categories[run])
                if drawn is not None:
                    panels.append((run, draw_boxes(pixels, found, names[run], drawn)))
            if panels:
                picture = contact_sheet([panels]) if panels[1:] else Image.fromarray(panels[0][1])
                save_picture(picture, out / "pictures" / pictures[name])

        with claimed(out, {"command": "predict"}):
            failed = list(failures(map(partial(attempt, predict), self.images), "", len(pictures)))
            for folder, by_run in results.items():
                for earlier in (out / folder).glob("detections*.json"):
                    earlier.unlink()  # it would pass for this call's
                for at, records in enumerate(by_run.values(), 1):
                    name = f"detections-{at}.json" if len(runs) > 1 else "detections.json"
                    write_json(out / folder / name, records, indent=None)
        return failed

    def _category_ids(self, run: str, model: AnyModel, names: list[str]) -> Categories:
        # Classes that are renamed to one take the first one's id.
        ids = self._categories or dict(zip(names[::-1], model.category_ids[::-1], strict=True))
        names = spelt_as(names, list(ids))
        missing = listed(name for name in names if name not in ids)
        if not ids.keys() & names:
            raise InputError(f"the annotation file has no category of {run}: {missing}")
        if missing:
            tell(f"The annotation file lacks these of {run}, which the JSON leaves out: {missing}")
        return {label: (ids[name], name) for label, name in enumerate(names) if name in ids}


def _picture_names(names: list[str]) -> dict[str, str]:
    """`a.jpg` stays, and `a.png` becomes `a.png.jpg`."""
    pictures, taken = {}, set(names)
    for name in names:
        picture = name
        while picture in taken and not name.lower().endswith((".jpg", ".jpeg")):
            picture += ".jpg"
        taken.add(picture)
        pictures[name] = picture
    return pictures


def _as_coco(found: Detections, image: dict, categories: Categories) -> Iterator[dict]:
    rows = zip(found.boxes.round(2).tolist(), found.scores.tolist(), found.labels, strict=True)
    for (x0, y0, x1, y1), score, label in (row for row in rows if row[2] in categories):
        category = dict(zip(("category_id", "category"), categories[label], strict=True))
        bbox = [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]
        yield image | category | {"bbox": bbox, "score": round(score, 6)}
