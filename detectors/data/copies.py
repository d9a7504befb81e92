"""Writes altered copies of a data set's images: on all cores, whole or not at all, resumably."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import torch
from PIL import Image
from tqdm import tqdm

from detectors.data.loading import load_batches
from detectors.data.records import Dataset, Reader, Sample
from detectors.files.folders import claim
from physaug_cuda.io import InputError, atomically

JPEG = {"quality": 95, "subsampling": 0}
ENCODINGS: dict[str, dict[str, Any]] = {".jpg": JPEG, ".jpeg": JPEG, ".png": {"compress_level": 1}}
RAW = ".ppm"  # uncompressed


class ImageJob(NamedTuple):
    sample: Sample
    read: Reader
    destination: Path  # its suffix chooses the format


def claim_folder(out: Path, source: Dataset, settings: dict[str, Any]) -> None:
    """Makes sure that `out` is empty, or was begun from the same source and settings.

    `settings` is JSON data: all that decides what a file of a given name holds.
    """
    check_folder(out, source)
    claim(out, {"source": str(source.root.resolve()), **settings})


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


def write_images(
    jobs: Sequence[ImageJob], workers: int | None = None, label: str = ""
) -> list[str]:
    """Writes the files that do not exist yet, and returns a line for each unreadable image.

    `workers` are processes, by default one for each core. With 0 or 1 none is started.
    """
    _check_destinations(jobs)
    pending = [job for job in jobs if not job.destination.exists()]
    workers = min(len(os.sched_getaffinity(0)) if workers is None else workers, len(pending))
    batches = [[job] for job in range(len(pending))]
    outcomes = load_batches(
        partial(_write, pending), batches, torch.device("cpu"), workers if workers > 1 else 0
    )
    done = len(jobs) - len(pending)
    shown = tqdm(outcomes, label, len(jobs), initial=done, unit="image", disable=None, leave=False)
    # An image fails once for each of its copies.
    return list(dict.fromkeys(failure for (failure,) in shown if failure))


def _check_destinations(jobs: Sequence[ImageJob]) -> None:
    taken: dict[Path, ImageJob] = {}
    for job in jobs:
        if job.destination.suffix.lower() not in (*ENCODINGS, RAW):
            raise InputError(f"cannot write {job.destination}: it is neither JPEG nor PNG")
        if (other := taken.setdefault(job.destination, job)) is not job:
            raise InputError(
                f"{other.sample.path} and {job.sample.path} would both become {job.destination}"
            )


def _write(jobs: Sequence[ImageJob], index: int) -> str | None:
    sample, read, destination = jobs[index]
    try:
        pixels = read(sample)
    except InputError as error:
        return str(error)
    try:
        with atomically(destination) as hidden:
            Image.fromarray(pixels).save(hidden, **ENCODINGS.get(destination.suffix.lower(), {}))
    except OSError as error:  # a full disk would fail every other job too
        raise InputError(f"cannot write {destination}: {error.strerror or error}") from None
    return None
