"""Writes and finds the corrupted copies of a split, as `<corruption>/<severity>/<name>`."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from detectors.data import coco, content
from detectors.data.content import digest, image_digests
from detectors.data.copies import ImageJob, check_folder, read_stamp, write_images
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Sample
from detectors.evaluation.corruptions import LIBRARY, Corrupted
from detectors.evaluation.scope import SEVERITIES, Pair, select
from detectors.files.cache import make_private
from detectors.files.writing import claimed, read_claim
from physaug_cuda.io import InputError, format_named_by, walk

LABELS = "annotations.json"

_RAW_IMAGE_BYTES = 1 << 20  # a small model would wait for PNG's decoder, and a large one does not
_PNG_SHARE = 0.6
_COMPARED = 9  # images of each folder that another tool wrote
_LEAST_LIKENESS = 0.12  # other photos of a set give under 0.1, and the worst corruptions over 0.3
_ADVICE = "Write them with `physaug-detect corrupt`, or choose other corruptions and severities."


def write_corruptions(
    dataset: Dataset, split: str, out: Path, pairs: Sequence[Pair], workers: int | None = None
) -> list[str]:
    """Writes PNGs and one COCO file for all folders. Returns a line for each unreadable image."""
    samples, source = dataset.split(split), str(dataset.root.resolve())
    check_folder(out, dataset)
    with claimed(out, {"source": source, "split": split, "imagecorruptions": LIBRARY}):
        # The labels are for the other folders too, so their copies must not fall behind.
        others = [x for x in select(["all", "tuning"], SEVERITIES) if x not in pairs]
        earlier = [job for job in _jobs(samples, others, out, ".png") if job.destination.exists()]
        (out / LABELS).unlink(missing_ok=True)  # until the images are those that it describes
        failures = write_images(_jobs(samples, pairs, out, ".png") + earlier, workers, "corrupting")
        coco.write_json(out / LABELS, dataset, samples, ".png")
        return failures


def write_for_study(samples: Sequence[Sample], pairs: Sequence[Pair], cache: Path) -> Path:
    """Returns their folder, which is named for the images so that studies can share `cache`."""
    folder = make_private(cache / digest(image_digests(samples), LIBRARY)[:12])
    is_small = 3 * np.mean([np.prod(x.size) for x in samples]) <= _RAW_IMAGE_BYTES
    jobs = _jobs(samples, pairs, folder, ".tif" if is_small else ".png")
    with claimed(folder, {"imagecorruptions": LIBRARY}, wait=True):
        raw = sum(3 * np.prod(job.sample.size) for job in jobs if not job.destination.exists())
        needed, free = raw * (1 if is_small else _PNG_SHARE), shutil.disk_usage(folder).free
        if needed > free:
            raise InputError(
                f"the corrupted images need about {needed / 2**30:.1f} GiB, and {cache} has "
                f"{free / 2**30:.1f}. Give another --cache, or a --test.limit."
            )
        if failures := write_images(jobs, None, "corrupting"):
            raise InputError(failures[0])
    return folder


def _jobs(images: Sequence[Sample], pairs: Sequence[Pair], out: Path, end: str) -> list[ImageJob]:
    readers = {out / name / str(severity): Corrupted(name, severity) for name, severity in pairs}
    return [ImageJob(x, read, at / (x.name + end)) for at, read in readers.items() for x in images]


class StoredCopies:
    """Finds the copies of these samples, and refuses any that are of other images."""

    def __init__(self, root: Path, split: str, samples: Sequence[Sample]) -> None:
        claim = read_claim(root)
        if (written := claim.get("split", split)) != split:
            raise InputError(f"{root} is a copy of the split {written!r}, not of {split!r}")
        self._root, self._stamps = root, dict(zip(samples, image_digests(samples), strict=True))
        self._is_remakeable, self._remade = claim.get("imagecorruptions") == LIBRARY, set[Sample]()

    def under(self, corruption: str, severity: int) -> list[Sample]:
        folder = self._root / corruption / str(severity)
        copies = _find_copies(folder, list(self._stamps))
        stamps = {sample: read_stamp(copy.path) for sample, copy in copies.items()}
        wrong = [x for x in copies if stamps[x] not in (None, self._stamps[x])]
        unstamped = [x for x in copies if stamps[x] is None]
        if self._is_remakeable:  # 0.1.0 stamped nothing: remakes each image once, and one a folder
            remade = {*unstamped} - self._remade or unstamped[:1]
            make = Corrupted(corruption, severity)
            wrong += [x for x in remade if abs(make(x) - 1.0 * read_sample(copies[x])).mean() > 0.5]
            self._remade.update(remade)
        elif compared := content.scattered(unstamped, _COMPARED):
            wrong += compared * (fmean(_likeness(x, copies[x]) for x in compared) < _LEAST_LIKENESS)
        if wrong:
            raise InputError(f"{copies[wrong[0]].path} is no copy of {wrong[0].path}. {_ADVICE}")
        return list(copies.values())


def _find_copies(folder: Path, samples: list[Sample]) -> dict[Sample, Sample]:
    """By the sample's name, or as other tools do by the end of its path, such as `city/a`."""
    files = sorted(filter(format_named_by, walk(folder).files), key=lambda x: x.suffix == ".png")
    named = {path.relative_to(folder).with_suffix("").as_posix(): path for path in files}
    owners: dict[Path, Sample] = {}
    for sample in samples:
        parts = sample.path.with_suffix("").parts[1:]
        ends = (sample.name, *("/".join(parts[start:]) for start in range(len(parts))))
        if not (path := next(filter(None, map(named.get, ends)), None)):
            raise InputError(f"{folder} has no copy of {sample.name}. {_ADVICE}")
        if (other := owners.setdefault(path, sample)) is not sample:
            raise InputError(f"{path} could be the copy of {other.path} or of {sample.path}")
    return {sample: replace(sample, path=path) for path, sample in owners.items()}


def _likeness(sample: Sample, copy: Sample) -> float:
    """The correlation of their thumbnails' edges."""
    edges = []
    for each in (sample, copy):
        small = Image.fromarray(read_sample(each)).resize((24, 24), Image.Resampling.BOX)
        steps = np.hstack([np.diff(np.array(small, float), axis=x).ravel() for x in (0, 1)])
        edges.append(np.sign(steps) * np.sqrt(abs(steps)))
    return np.corrcoef(edges)[0, 1] if np.ptp(edges, axis=1).all() else 1
