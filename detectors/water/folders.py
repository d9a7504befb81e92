"""Writes a data set and its water types in the URPC layout."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from detectors.data.copies import ImageJob, claim_folder, write_images
from detectors.data.images import read_image, read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.data.splits import test_split
from detectors.data.urpc import write_labels
from detectors.models.devices import choose_device
from detectors.report.pictures import contact_sheet, save_picture
from detectors.water.engines import Engine, EngineName, load_engine
from detectors.water.readers import Restyled
from detectors.water.types import SEEN_TYPES, TYPES, type_split, type_title
from physaug_cuda.io import atomically, open_image

SHEET = "water_types.png"
_SUFFIX = ".jpg"
_SHEET_ROWS, _SHEET_SIDE = 4, 256


def write_water(
    dataset: Dataset,
    out: Path,
    engine: EngineName = "optics",
    styles: Sequence[str] = (),
    weights: str | None = None,
    *,
    split: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
) -> list[str]:
    """`split` becomes `val`. Returns a line for each unreadable image, which is left out."""
    split, target = test_split(dataset, split), choose_device(device)
    train, val = dataset.split("train"), dataset.split(split)
    restyle = load_engine(engine, styles, weights)
    files = {"styles": [str(Path(x).resolve()) for x in styles], "types": restyle.names}
    files["weights"] = [str(Path(weights).resolve())] if weights else []
    claim_folder(out, dataset, {"engine": engine, "split": split, **files})
    workers = workers if target.type == "cpu" else 0  # a forked process cannot use the GPU

    failures = []
    for name, samples, types in (("train", train, SEEN_TYPES), ("val", val, TYPES)):
        readers = {type_split(name, k): Restyled(restyle, k, str(target)) for k in types}
        jobs = [
            ImageJob(sample, read, _path(out, folder, sample))
            for sample in samples
            for folder, read in readers.items()
        ]
        failures += write_images(jobs, workers, f"Restyling {name}")
        done = [x for x in samples if all(_path(out, folder, x).exists() for folder in readers)]
        failures += _write_originals(done, out, f"{name}2017", workers)
        for folder in (*readers, f"{name}2017"):
            write_labels(out, dataset, folder, done)
    if done:
        save_picture(_sheet(out, done, restyle), out / SHEET)
    return failures


def _path(out: Path, folder: str, sample: Sample) -> Path:
    return out / folder / f"{sample.name}{_SUFFIX}"


def _write_originals(
    samples: list[Sample], out: Path, folder: str, workers: int | None
) -> list[str]:
    """An upright JPEG is copied, since encoding it again would change its pixels."""
    jobs = [ImageJob(sample, read_sample, _path(out, folder, sample)) for sample in samples]
    for sample, _, destination in jobs:
        if not destination.exists() and _is_upright_jpeg(sample.path):
            with atomically(destination) as partial:
                shutil.copyfile(sample.path, partial)
    return write_images(jobs, workers, folder)


def _is_upright_jpeg(path: Path) -> bool:
    with open_image(path) as image:
        return image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation, 1) == 1


def _sheet(out: Path, samples: list[Sample], engine: Engine) -> Image.Image:
    """A few of the written validation images, each as it is and in the eight types."""
    columns = {"original": "val2017"}
    for k, name in zip(TYPES, engine.names, strict=True):
        columns[f"{type_title(k)}: {name}"] = type_split("val", k)
    shown = samples[:: max(1, len(samples) // _SHEET_ROWS)][:_SHEET_ROWS]
    return contact_sheet(
        [[(title, _small(_path(out, f, x))) for title, f in columns.items()] for x in shown]
    )


def _small(path: Path) -> Pixels:
    image = Image.fromarray(read_image(path))
    return np.asarray(image.resize((_SHEET_SIDE, -(-_SHEET_SIDE * image.height // image.width))))
