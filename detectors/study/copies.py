"""Corrupts a study's test images once, for all of its cells."""

from __future__ import annotations

import math
import shutil
from pathlib import Path

from detectors.data.copies import RAW, check_folder, write_images
from detectors.data.records import Dataset
from detectors.evaluation.conditions import digest, originals
from detectors.evaluation.corruptions import LIBRARY
from detectors.evaluation.scope import Scope
from detectors.evaluation.stored import corruption_jobs
from detectors.files.folders import claim
from detectors.training.inputs import fingerprint
from physaug_cuda.io import InputError

_GIB = 1 << 30
_RAW_IMAGE_BYTES = 1 << 20  # a small model would wait for PNG's decoder, and a large one does not
_PNG_SHARE = 0.6


def write_copies(scope: Scope, dataset: Dataset, split: str, cache: Path) -> Path:
    """Returns their folder, which is named for the images so that studies can share `cache`."""
    every = dataset.split(split)
    folder = cache / digest(fingerprint([], every), split, LIBRARY)[:12]
    check_folder(folder, dataset)
    claim(folder, {"split": split, "imagecorruptions": LIBRARY})
    is_small = sum(3 * math.prod(x.size) for x in every) <= _RAW_IMAGE_BYTES * len(every)
    samples = originals(split, every, scope.limit).samples
    jobs = corruption_jobs(samples, scope.pairs(), folder, RAW if is_small else ".png")
    raw = sum(3 * math.prod(job.sample.size) for job in jobs if not job.destination.exists())
    needed, free = raw * (1 if is_small else _PNG_SHARE), shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"the corrupted images need about {needed / _GIB:.1f} GiB, and {cache} has "
            f"{free / _GIB:.1f}. Give another --cache, or a --test.limit."
        )
    if failures := write_images(jobs, label="corrupting"):
        raise InputError(failures[0])
    return folder
