"""Reads a data set's images in one type of water: restyled on the fly, or from its own folders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from detectors.config import WaterConfig
from detectors.data import urpc
from detectors.data.content import seed_for
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Pixels, Sample
from detectors.inference.pipeline import as_tensor
from detectors.water.engines import Engine, load_engine
from detectors.water.types import ORIGINAL, TYPES, type_split
from physaug_cuda.io import InputError

_ADVICE = "Write it with `physaug-detect water`, or set water.engine to restyle on the fly."


class InWater(NamedTuple):
    samples: list[Sample]  # one for each original. Other tools scale and crop their copies.
    read: Callable[..., Pixels]  # of a sample and, in training, a seed for its distances
    recipe: str = ""  # changes with the engine's files


def in_water(dataset: Dataset, split: str, config: WaterConfig, water_type: int) -> InWater:
    """Type 0 gives the originals."""
    originals, folder = dataset.split(split), type_split(split, water_type)
    if water_type == ORIGINAL:
        return InWater(originals, _as_it_is)
    if not _reads_folders(dataset, config):
        name = "optics" if config.engine == "auto" else config.engine
        engine = load_engine(name, config.style_paths, config.weights)
        return InWater(originals, Restyled(engine, water_type), engine.recipe)
    twins = {x.name: x for x in dataset.splits.get(folder, []) if x.path.is_file()}
    if missing := [sample.name for sample in originals if sample.name not in twins]:
        raise InputError(
            f"{dataset.root / folder} lacks {len(missing)} of the {len(originals)} images of "
            f"{split}, such as {missing[0]}. {_ADVICE}"
        )
    return InWater([twins[sample.name] for sample in originals], _as_it_is)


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


def _as_it_is(sample: Sample, seed: int | None = None) -> Pixels:
    return read_sample(sample)
