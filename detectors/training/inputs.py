"""Opens a run's data, and finds what is wrong with it before the first step."""

from pathlib import Path

from detectors.config import Config
from detectors.config.loading import as_plain, config_from
from detectors.data import open_dataset, urpc
from detectors.data.content import digest, file_digests, shared_files
from detectors.data.records import Dataset
from detectors.data.splits import HOLDOUT, hold_out, test_split
from detectors.water.types import UNSEEN_TYPE
from physaug_cuda.io import InputError, tell, walk


def open_data(config: Config) -> Dataset:
    if config.data is None:
        raise InputError("this config needs a data set. Give one with --data.")
    return open_dataset(_absolute(config.data, "toy"), config.images)


def resolve(config: Config, opened: Dataset | None = None) -> tuple[Config, Dataset]:
    """A checked copy of the config that means the same from any folder, and its data."""
    config = config_from(as_plain(config))
    dataset = hold_out(opened or open_data(config), config.train)
    config.data = _absolute(str(config.data), "toy")
    config.images = config.images and _absolute(config.images)
    config.water.styles = [_absolute(style) for style in config.water.style_paths]
    config.water.weights = config.water.weights and _absolute(config.water.weights)
    if config.starts_at_random:  # a frozen layer would never learn, and timm starts some at zero
        config.backbone.frozen_stages, config.backbone.frozen_norm = -1, "nothing"
    named = config.eval.split or (HOLDOUT if config.train.holdout else None)
    config.eval.split = _check_splits(dataset, config.train.split, named)
    return config, dataset


def _check_splits(dataset: Dataset, trained: str, named: str | None) -> str:
    """Returns the split to validate on."""
    for split in (trained, tested := test_split(dataset, named)):
        if not any(sample.counted.any() for sample in dataset.split(split)):
            ignored = sum(len(sample.boxes) for sample in dataset.split(split))
            why = f": all {ignored:,} are marked iscrowd or difficult" if ignored else ""
            raise InputError(f"{dataset.root} has no usable boxes in its split {split}{why}")
    if trained in (*dataset.domains, f"val_type{UNSEEN_TYPE}"):
        raise InputError(f"train.split is {trained}, which is held out. `evaluate` scores it.")
    if tested in (*dataset.domains, *urpc.TYPES):
        raise InputError(
            f"eval.split is {tested}, which is held out from choosing a checkpoint. "
            "`evaluate` scores it."
        )
    paths = ([sample.path for sample in dataset.split(split)] for split in (tested, trained))
    if named is None and (shared := shared_files(*paths)):
        raise InputError(
            f"{len(shared):,} images of {tested} are also in {trained}, such as {shared[0]}, which "
            f"would flatter every score. Remove them, or accept that with `--eval.split {tested}`."
        )
    return tested


def _absolute(path: str, *keywords: str) -> str:
    return path if path in keywords else str(Path(path).expanduser().resolve())


def describe_files(config: Config) -> dict[str, str]:
    """The digests of its weights and style photos, where they are at hand."""
    found = {x: walk(Path(x)).files for x in (config.water.weights, *config.water.style_paths) if x}
    # Not these as folders: a data set may be called `coco` too.
    named = (config.weights, config.backbone.weights, *found)
    found |= {x: [Path(x)] for x in named if x and Path(x).is_file()}
    return {name: digest(file_digests(x)) for name, x in found.items() if x}


def describe(config: Config, dataset: Dataset) -> None:
    splits = (str(x) for x in (config.train.split, config.eval.split))
    counts = " and ".join(f"{len(dataset.split(x)):,} {x}" for x in splits)
    tell(
        f"Data: {config.data} ({dataset.format}), {len(dataset.classes)} classes, {counts} images."
    )
    dataset.tell_problems()
