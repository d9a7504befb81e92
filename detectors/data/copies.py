"""Writes altered copies of images. Each has a stamp of its original as its EXIF description."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import torch
from PIL import ExifTags, Image

from detectors.data.batches import load_batches
from detectors.data.content import image_digests
from detectors.data.records import Dataset, Reader, Sample
from physaug_cuda.io import InputError, atomically, attempt, failures, open_image, usable_cores

ENCODINGS: dict[str, dict[str, Any]] = {
    ".jpg": {"quality": 95, "subsampling": 0},
    ".png": {"compress_level": 1},
    ".tif": {},  # uncompressed
}
_TAG, _MARK = ExifTags.Base.ImageDescription, "physaug-detect copy of "


class ImageJob(NamedTuple):
    sample: Sample
    read: Reader
    destination: Path  # its suffix chooses the format
    recipe: str = ""  # whatever else decides the pixels, and could change under the same name


def check_folder(out: Path, source: Dataset) -> None:
    """Refuses to write among the originals, or outside `out`."""
    samples = [sample for split in source.splits.values() for sample in split]
    for sample in samples:
        name = PurePosixPath(sample.name)
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{sample.path} is named {sample.name}, which leads out of {out}")
    for folder in {sample.path.parent for sample in samples}:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} lies among the images in {folder}. Choose another folder.")


def read_stamp(path: Path) -> str | None:
    with suppress(InputError), open_image(path) as image:
        description = str(Image.Image.getexif(image).get(_TAG))  # PNG's own decodes the image
        return description.removeprefix(_MARK) if description.startswith(_MARK) else None
    return None


def outdated(jobs: Sequence[ImageJob]) -> list[tuple[ImageJob, str]]:
    """The jobs whose file is missing or is not of today's image, each with its stamp."""
    sources = list({job.sample for job in jobs})
    digests = dict(zip(sources, image_digests(sources), strict=True))
    stamped = ((job, digests[job.sample] + job.recipe) for job in jobs)
    return [(job, stamp) for job, stamp in stamped if read_stamp(job.destination) != stamp]


def write_images(jobs: Sequence[ImageJob], workers: int | None, title: str) -> list[str]:
    """Returns a line for each unreadable image. `workers` are processes, by default all cores'."""
    pending = outdated(jobs)
    workers = min(usable_cores() if workers is None else workers, len(pending))
    write, batches = partial(attempt, partial(_write, pending)), [[x] for x in range(len(pending))]
    attempts = load_batches(write, batches, torch.device("cpu"), workers if workers > 1 else 0)
    return list(failures((failure for (failure,) in attempts), title, len(pending)))


def _write(pending: list[tuple[ImageJob, str]], index: int) -> None:
    (sample, read, destination, _), stamp = pending[index]
    image, exif = Image.fromarray(read(sample)), Image.Exif()
    exif[_TAG] = _MARK + stamp
    with atomically(destination) as hidden:
        image.save(hidden, exif=exif, **ENCODINGS[destination.suffix])
