"""Corrupted copies of a split on disk, as `<corruption>/<severity>/<name>`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detectors.data.coco import category_ids, image_ids
from detectors.data.copies import RAW, ImageJob, claim_folder, write_images
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.evaluation.corruptions import LIBRARY, SEVERITIES, Corrupted, select
from detectors.files.folders import read_claim
from detectors.files.text import write_json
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
    write_json(out / LABELS, _coco_labels(dataset, samples), indent=None)
    return write_images(corruption_jobs(samples, pairs, out, ".png"), workers, "corrupting")


def corruption_jobs(
    samples: Sequence[Sample], pairs: Sequence[tuple[str, int]], out: Path, suffix: str
) -> list[ImageJob]:
    return [
        ImageJob(x, Corrupted(name, severity), out / f"{name}/{severity}/{x.name}{suffix}")
        for name, severity in pairs
        for x in samples
    ]


def _coco_labels(dataset: Dataset, samples: Sequence[Sample]) -> dict[str, Any]:
    categories = category_ids(dataset)
    images, annotations = [], list[dict[str, Any]]()
    for image_id, sample in zip(image_ids(samples), samples, strict=True):
        height, width = sample.size
        file_name = f"{sample.name}.png"
        images.append({"id": image_id, "file_name": file_name, "height": height, "width": width})
        for index, (x0, y0, x1, y1) in enumerate(sample.boxes.tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": categories[sample.labels[index]],
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": float(sample.areas[index]),
                    # A crowd is the only kind of box that COCO's tools ignore.
                    "iscrowd": int(sample.crowd[index] or sample.difficult[index]),
                }
            )
    names = zip(categories, dataset.classes, strict=True)
    return {
        "info": {},
        "images": images,
        "categories": [{"id": category, "name": name} for category, name in names],
        "annotations": annotations,
    }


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
