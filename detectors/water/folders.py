"""Writes a data set and its water types in the URPC layout."""

import shutil
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from detectors.config import WaterConfig
from detectors.data.copies import ImageJob, check_folder, outdated, write_images
from detectors.data.images import read_image, read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.data.urpc import SHEET, SUFFIX, UNFINISHED, write_labels
from detectors.files.writing import claimed
from detectors.models.devices import choose_device
from detectors.report.pictures import contact_sheet, save_picture
from detectors.water.engines import load_engine
from detectors.water.readers import Restyled
from detectors.water.types import SEEN_TYPES, TYPES, type_split, type_title
from physaug_cuda.io import atomically, open_image

_SHEET_ROWS, _SHEET_SIDE = 4, 256


def write_water(
    dataset: Dataset, split: str, out: Path, water: WaterConfig, device: str, workers: int | None
) -> list[str]:
    """`split` becomes `val`. Returns a line for each unreadable image, which is left out."""
    target, engine = choose_device(device), load_engine(water.engine, water.styles, water.weights)
    workers = workers if target.type == "cpu" else 0  # a forked process cannot use the GPU
    parts = ("train", dataset.split("train"), SEEN_TYPES), ("val", dataset.split(split), TYPES)
    claim = {"source": str(dataset.root.resolve()), "engine": water.engine, "split": split}
    files = {"styles": water.styles, "weights": [water.weights] if water.weights else []}
    paths = {key: [str(Path(x).resolve()) for x in given] for key, given in files.items()}
    check_folder(out, dataset)
    with claimed(out, {**claim, **paths, "types": engine.names}):
        failures = []
        (out / UNFINISHED).touch()
        for name, samples, types in parts:
            readers = {type_split(name, k): Restyled(engine, k, str(target)) for k in types}
            jobs = [
                ImageJob(x, read, _path(out, folder, x), engine.recipe)
                for x in samples
                for folder, read in readers.items()
            ]
            failures += write_images(jobs, workers, f"Restyling {name}")
            unreadable = {job.sample for job, _ in outdated(jobs)}
            done = [sample for sample in samples if sample not in unreadable]
            originals = [ImageJob(x, read_sample, _path(out, f"{name}2017", x)) for x in done]
            failures += write_images([x for x in originals if not _copy(x)], workers, name)
            for folder in (*readers, f"{name}2017"):
                write_labels(out, dataset, folder, done)
        (out / UNFINISHED).unlink()
        if shown := done[:: max(1, len(done) // _SHEET_ROWS)][:_SHEET_ROWS]:
            columns = {"original": "val2017"}
            columns |= {f"{type_title(k)}: {engine.names[k - 1]}": f"val_type{k}" for k in TYPES}
            rows = [[(x, _small(_path(out, columns[x], y))) for x in columns] for y in shown]
            save_picture(contact_sheet(rows), out / SHEET)
    return failures


def _path(out: Path, folder: str, sample: Sample) -> Path:
    return out / folder / f"{sample.name}{SUFFIX}"


def _copy(job: ImageJob) -> bool:
    """Copies an upright JPEG, since encoding it again would change its pixels."""
    with open_image(job.sample.path) as image:
        if image.format != "JPEG" or image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            return False
    with atomically(job.destination) as partial:
        shutil.copyfile(job.sample.path, partial)
    return True


def _small(path: Path) -> Pixels:
    image = Image.fromarray(read_image(path))
    return np.asarray(ImageOps.contain(image, (_SHEET_SIDE, 4 * _SHEET_SIDE)))
