"""Chooses the images to test on, and holds some out of training."""

from dataclasses import replace
from pathlib import PurePosixPath

from detectors.config import TrainConfig
from detectors.data.content import scattered, shared_files
from detectors.data.layout import TYPES, split_in
from detectors.data.records import Dataset, Problem
from physaug_cuda.io import InputError

HOLDOUT = "holdout"


def hold_out(dataset: Dataset, config: TrainConfig) -> Dataset:
    """Moves a share of the training split to the split `holdout`, with its stored water types."""
    if not config.holdout:
        return dataset
    samples = dataset.split(config.split)
    held = scattered(samples, round(config.holdout * len(samples)), HOLDOUT)
    names = {sample.name for sample in held}
    rest = [sample for sample in samples if sample.name not in names]
    if not (held and rest):
        raise InputError(
            f"train.holdout {config.holdout} takes {len(held)} of the {len(samples)} images of "
            f"{config.split}. Both parts need some."
        )
    copies = dict.fromkeys(shared_files([x.path for x in rest], [x.path for x in held]))
    others = [x for x in rest if x.path not in copies]
    fate = "not trained on" if others else "trained on, as there is no other image"
    problems = [Problem(f"copy of a held-out image ({fate})", str(x)) for x in copies]
    splits = {HOLDOUT: held, config.split: others or rest}
    for water in dataset.splits.keys() & TYPES:
        if config.split == "train" and water.startswith("type"):
            splits[f"{HOLDOUT}_{water}"] = [x for x in dataset.splits[water] if x.name in names]
    return replace(dataset, splits=dataset.splits | splits, problems=dataset.problems + problems)


def test_split(dataset: Dataset, name: str | None) -> str:
    """`name` if it is given, or else `val`, or else `test`."""
    name = name or next((x for x in ("val", "test") if dataset.splits.get(x)), None)
    if name is None:
        found = ", ".join(dataset.splits)
        raise InputError(f"{dataset.root} has no val or test split. Name one to test on: {found}")
    dataset.split(name)
    return name


def only_or_test_split(dataset: Dataset, name: str | None) -> str:
    """Labelled images without splits are one split, whatever it is called."""
    splits = [x for x, samples in dataset.splits.items() if samples]
    return test_split(dataset, name or (splits[0] if len(splits) == 1 else None))


def beside(dataset: Dataset, split: str, trained: str) -> dict[str, str]:
    """The splits that are other conditions of this one, by their short names.

    `night` lies beside `val`, `night/val` beside `day/val`, and `tune/night` beside `tune/clear`,
    but `test/night` does not. Nor does a split that holds images of this one or of `trained`.
    """
    if dataset.domains or split == HOLDOUT:
        return {x: x for x in dataset.domains}
    own, found = PurePosixPath(split), {}
    used = {x.path for name in (split, trained) for x in dataset.splits.get(name, [])}
    for name, samples in dataset.splits.items():
        path, kind = PurePosixPath(name), split_in(own.name)
        if name in TYPES or split_in(path.name) not in {None, kind} - {"train", "trainval"}:
            continue
        if any(x.counted.any() for x in samples) and not any(x.path in used for x in samples):
            if path.parent == own.parent and not name.startswith(HOLDOUT):
                found[path.name] = name
            elif kind and path.name == own.name and not split_in(str(path.parent)):
                found[str(path.parent)] = name
    return found
