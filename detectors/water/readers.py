"""Reads a data set's images in one type of water: restyled on the fly, or from its own folders."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from detectors.config.schema import WaterConfig
from detectors.data import urpc
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.data.seeding import seed_for
from detectors.inference.pipeline import as_tensor
from detectors.water.engines import Engine, load_engine
from detectors.water.types import ORIGINAL, check_type, type_split
from physaug_cuda.io import InputError


class WaterReader(Protocol):
    def __call__(self, sample: Sample, seed: int | None = None) -> Pixels:
        """Each seed gives another depth field. Without one it is the one that is tested on."""


def water_reader(dataset: Dataset, split: str, config: WaterConfig, water_type: int) -> WaterReader:
    """For the samples of `split`. Type 0 gives the originals."""
    check_type(water_type)
    if water_type == ORIGINAL:
        return _read_original
    if reads_folders(dataset, config):
        return Stored(_twins(dataset, split, type_split(split, water_type)))
    name = "optics" if config.engine == "auto" else config.engine
    return Restyled(load_engine(name, config.style_paths, config.weights), water_type)


def as_read(reader: WaterReader, sample: Sample) -> Sample:
    """The size and boxes that fit the reader's pixels. Other tools scale and crop their copies."""
    return reader.twins[sample.name] if isinstance(reader, Stored) else sample


def reads_folders(dataset: Dataset, config: WaterConfig) -> bool:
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


@dataclass(frozen=True)
class Stored:
    twins: dict[str, Sample]  # by the name that they share with their originals

    def __call__(self, sample: Sample, seed: int | None = None) -> Pixels:
        return read_sample(self.twins[sample.name])


def _read_original(sample: Sample, seed: int | None = None) -> Pixels:
    return read_sample(sample)


def _twins(dataset: Dataset, split: str, folder: str) -> dict[str, Sample]:
    advice = "Write it with `physaug-detect water`, or set water.engine to restyle on the fly."
    originals = dataset.split(split)
    twins = {twin.name: twin for twin in dataset.splits.get(folder, [])}
    if not twins:
        raise InputError(f"{dataset.root} has water types, but no images in {folder}. {advice}")
    present = {name for name, twin in twins.items() if twin.path.is_file()}
    if missing := [sample.name for sample in originals if sample.name not in present]:
        raise InputError(
            f"{dataset.root / folder} lacks {len(missing)} of the {len(originals)} images of "
            f"{split}, such as {missing[0]}. {advice}"
        )
    return twins
