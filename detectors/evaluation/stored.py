"""Corrupted copies of a split on disk, as `<corruption>/<severity>/<name>`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from detectors.data import coco
from detectors.data.copies import RAW, ImageJob, claim_folder, write_images
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.evaluation.corruptions import LIBRARY, SEVERITIES, Corrupted, select
from detectors.files.folders import read_claim
from physaug_cuda.io import InputError

LABELS = "annotations.json"


def write_corruptions(
    dataset: Dataset,
    split: str,
    out: Path,
    corruptions: str | Sequence[str] = "all",
    severities: Sequence[int] = SEVERITIES,
    workers: int | None = None,
) -> list[str]:
    """Writes PNGs and one COCO file for all folders. Returns a line for each unreadable image."""
    pairs, samples = select(corruptions, severities), dataset.split(split)
    claim_folder(out, dataset, {"split": split, "imagecorruptions": LIBRARY})
    coco.write_json(out / LABELS, dataset, samples, ".png")
    return write_images(corruption_jobs(samples, pairs, out, ".png"), workers, "corrupting")


def corruption_jobs(
    samples: Sequence[Sample], pairs: Sequence[tuple[str, int]], out: Path, suffix: str
) -> list[ImageJob]:
    return [
        ImageJob(x, Corrupted(name, severity), out / f"{name}/{severity}/{x.name}{suffix}")
        for name, severity in pairs
        for x in samples
    ]


@dataclass(frozen=True)
class Stored:
    """Reads a sample's corrupted copy, and never the original in its place."""

    root: Path
    corruption: str
    severity: int

    def __call__(self, sample: Sample) -> Pixels:
        return read_sample(replace(sample, path=self._find(sample)))

    def files(self, split: str, samples: Sequence[Sample]) -> list[Path]:
        """Each sample's own copy, or an error."""
        if (written := read_claim(self.root).get("split", split)) != split:
            raise InputError(f"{self.root} is a copy of the split {written!r}, not of {split!r}")
        owners: dict[Path, Sample] = {}
        for sample in samples:
            path = self._find(sample)
            if (other := owners.setdefault(path, sample)) is not sample:
                raise InputError(f"{path} could be the copy of {other.path} or of {sample.path}")
        return list(owners)

    def _find(self, sample: Sample) -> Path:
        """By the sample's name, or as other tools do by the end of its path, such as `city/a`."""
        folder = self.root / self.corruption / str(self.severity)
        parts = sample.path.with_suffix("").parts[1:]
        for name in (sample.name, *("/".join(parts[start:]) for start in range(len(parts)))):
            for suffix in dict.fromkeys((".png", RAW, sample.path.suffix, ".jpg")):
                if ".." not in name.split("/") and (path := folder / f"{name}{suffix}").is_file():
                    return path
        raise InputError(
            f"{folder} has no copy of {sample.name}. Write it with `physaug-detect corrupt`, "
            "or choose other corruptions and severities."
        )
