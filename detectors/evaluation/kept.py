"""Keeps a model's detections on disk, so that they are made only once."""

from collections.abc import Generator, Mapping
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from detectors.data.content import digest, image_digests
from detectors.data.images import ImageSet
from detectors.data.records import Detections
from detectors.inference.loading import AnyModel
from detectors.inference.model import Model
from physaug_cuda.io import atomically

PART = 500  # images, which is the most that a stopped evaluation loses

_REVISION = 1  # raise it when the same model and images would give other detections


def detections_of(
    model: AnyModel, sets: Mapping[str, ImageSet], folder: Path
) -> Generator[list[Detections], None, None]:
    """One set's at a time. Without a fingerprint, a model cannot be told from an earlier one."""
    identify = lru_cache(image_digests)  # most conditions are of the same images
    # Users will give several of their functions a fingerprint such as "v1".
    identity = (model.name, model.fingerprint) if isinstance(model, Model) else model.fingerprint
    files, new = {name: dict[str, Path]() for name in sets}, {}
    for number, (name, own) in enumerate(sets.items(), 1):
        for start in range(0, len(own.samples), PART):
            part = own.samples[start : start + PART]
            key = _REVISION, identity, model.classes, name, own.recipe
            title = f"{number}/{len(sets)} {name}" + f", from image {start:,}" * bool(start)
            files[name][title] = path = folder / f"{digest(key, identify(tuple(part)))}.npz"
            if not (model.fingerprint and _is_whole(path)):
                new[title] = own._replace(samples=part)

    with closing(model.detect_sets(new)) as detected:

        def part_of(title: str, path: Path) -> list[Detections]:
            found = next(detected) if title in new else _read(path)
            if title in new and model.fingerprint:
                _write(path, found)
            return found

        for parts in files.values():
            yield [found for title, path in parts.items() for found in part_of(title, path)]


def _is_whole(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, BadZipFile):
        return False


def _write(path: Path, found: list[Detections]) -> None:
    columns = map(np.concatenate, zip(*found, strict=True))
    with atomically(path) as partial, partial.open("wb") as file:
        np.savez(file, np.cumsum([len(x.scores) for x in found]), *columns)


def _read(path: Path) -> list[Detections]:
    with np.load(path) as archive:
        ends, *columns = archive.values()
    return [Detections(*x) for x in zip(*(np.split(y, ends[:-1]) for y in columns), strict=True)]
