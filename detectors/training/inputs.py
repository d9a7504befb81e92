"""Opens a run's data, and finds what is wrong with it before the first step."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from detectors.config.loading import as_plain, config_from
from detectors.config.schema import Config
from detectors.data import open_dataset, urpc
from detectors.data.records import Dataset, Sample
from detectors.data.splits import HOLDOUT, hold_out, test_split
from detectors.water import UNSEEN_TYPE, check_water
from physaug_cuda.io import InputError, printable


def resolve(config: Config, opened: Dataset | None = None) -> tuple[Config, Dataset]:
    """A checked copy of the config that means the same from any folder, and its data."""
    config = config_from(as_plain(config))
    if config.data is None:
        raise InputError("this config needs a data set. Give one with --data.")
    if config.water.train:
        check_water(config.water)
    config.data = _absolute(config.data, "toy")
    config.water.styles = [_absolute(style) for style in config.water.style_paths]
    config.water.weights = config.water.weights and _absolute(config.water.weights)
    if config.weights is None and config.backbone.weights == "random":
        # A frozen random layer never learns, and timm starts some scales at zero.
        config.backbone.frozen_stages, config.backbone.frozen_norm = -1, "nothing"
    dataset = hold_out(opened or open_dataset(config.data), config.train)
    named = config.eval.split or (HOLDOUT if config.train.holdout else None)
    config.eval.split = _check_splits(dataset, config.train.split, named)
    return config, dataset


def _check_splits(dataset: Dataset, trained: str, named: str | None) -> str:
    """Returns the split to validate on."""
    tested = test_split(dataset, named)
    if trained in (*dataset.domains, f"val_type{UNSEEN_TYPE}"):
        raise InputError(f"train.split is {trained}, which is held out. `evaluate` scores it.")
    if tested in (*dataset.domains, *urpc.TYPES):
        raise InputError(
            f"eval.split is {tested}, which is held out from choosing a checkpoint. "
            "`evaluate` scores it."
        )
    for split in (trained, tested):
        if not any(sample.counted.any() for sample in dataset.split(split)):
            raise InputError(f"{dataset.root} has no usable boxes in its split {split}")
    shared = set.intersection(*({x.path for x in dataset.split(y)} for y in (trained, tested)))
    if shared and named is None:
        raise InputError(
            f"{len(shared):,} images of {tested} are also in {trained}, which would flatter every "
            f"score. Give another --eval.split, or `--eval.split {tested}` to accept that."
        )
    return tested


def _absolute(path: str, *keywords: str) -> str:
    return path if path in keywords else str(Path(path).expanduser().resolve())


def fingerprint(classes: list[str], *splits: Sequence[Sample]) -> str:
    """Of the images' names, sizes in pixels and in bytes, and labels, wherever they lie."""
    digest = hashlib.sha256(repr(classes).encode())
    for samples in splits:
        for x in samples:
            labels = x.boxes.round(2), x.labels, x.difficult, x.crowd
            length = x.path.is_file() and x.path.stat().st_size
            digest.update(repr((x.name, x.size, length, [y.tolist() for y in labels])).encode())
    return digest.hexdigest()


def describe(config: Config, dataset: Dataset) -> str:
    splits = [
        f"{len(dataset.split(str(x))):,} {x}" for x in (config.train.split, config.eval.split)
    ]
    text = f"Data: {config.data} ({dataset.format}), {len(dataset.classes)} classes, "
    text += f"{' and '.join(splits)} images."
    if kinds := Counter(problem.kind for problem in dataset.problems):
        found = "; ".join(f"{kind} ({count:,})" for kind, count in kinds.items())
        text += f" `physaug-detect inspect` lists these problems: {found}."
    return printable(text)
