"""A data set in each type of water: restyled on the fly, or in the folders of the URPC layout."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from detectors.config import WaterConfig
from detectors.data import urpc
from detectors.data.content import seed_for
from detectors.data.copies import ImageJob, check_folder, outdated, write_images
from detectors.data.images import ImageSet, read_image, read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.data.urpc import SHEET, SUFFIX, UNFINISHED, write_labels
from detectors.files.writing import claimed
from detectors.inference.scaling import as_tensor
from detectors.models.devices import choose_device
from detectors.report.figures import contact_sheet, save_picture
from detectors.water.engines import Engine, load_engine
from detectors.water.types import ORIGINAL, SEEN_TYPES, TYPES, type_split
from physaug_cuda.io import InputError, atomically, open_image

_ADVICE = "Write it with `physaug-detect water`, or set water.engine to restyle on the fly."

_SHEET_ROWS, _SHEET_SIDE = 4, 256


def in_water(dataset: Dataset, split: str, config: WaterConfig, water_type: int) -> ImageSet:
    """A sample for each original, which is type 0. Other tools scale and crop their copies."""
    originals, folder = dataset.split(split), type_split(split, water_type)
    if water_type == ORIGINAL:
        return ImageSet(originals)
    if not _reads_folders(dataset, config):
        name = "optics" if config.engine == "auto" else config.engine
        engine = load_engine(name, config.style_paths, config.weights)
        return ImageSet(originals, Restyled(engine, water_type), engine.recipe)
    twins = {x.name: x for x in dataset.splits.get(folder, []) if x.path.is_file()}
    if missing := [sample.name for sample in originals if sample.name not in twins]:
        raise InputError(
            f"{dataset.root / folder} lacks {len(missing)} of the {len(originals)} images of "
            f"{split}, such as {missing[0]}. {_ADVICE}"
        )
    return ImageSet([twins[sample.name] for sample in originals])


def stored_types(dataset: Dataset, split: str, config: WaterConfig) -> list[int]:
    """The types that would be read from the data set's own folders."""
    found = [number for number in TYPES if dataset.splits.get(type_split(split, number))]
    return found if _reads_folders(dataset, config) else []


def _reads_folders(dataset: Dataset, config: WaterConfig) -> bool:
    has_types = any(name in urpc.TYPES for name in dataset.splits)
    return has_types and config.engine == "auto" and not config.styles and not config.weights


@dataclass(frozen=True)
class Restyled:
    engine: Engine
    water_type: int
    device: str = "cpu"

    def __call__(self, sample: Sample, seed: int | None = None) -> Pixels:
        seed = seed_for("water", sample.name, self.water_type, "fixed" if seed is None else seed)
        image = as_tensor(read_sample(sample)).to(self.device)
        return self.engine(image, self.water_type, seed).permute(1, 2, 0).cpu().numpy()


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
            columns |= {f"type {k}: {engine.names[k - 1]}": f"val_type{k}" for k in SEEN_TYPES}
            columns[f"type 8 (unseen): {engine.names[-1]}"] = "val_type8"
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
