"""The Diverse Weather Dataset: five VOC folders, of which one is trained on."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from detectors.data.layout import subfolder, subfolders
from detectors.data.records import Dataset, Sample
from detectors.data.voc import VocReader, split_lists
from physaug_cuda.io import InputError

CLASSES = ("bus", "bike", "car", "motor", "person", "rider", "truck")
SOURCE = "daytime_clear"
TARGETS = ("night_sunny", "dusk_rainy", "night_rainy", "daytime_foggy")

# For each weather: our splits, and the lists that they are read from.
_LISTS = {SOURCE: {"train": "train", "test": "test"}} | {x: {x: "train"} for x in TARGETS}


def recognises(root: Path) -> bool:
    return subfolder(root, *_LISTS) is not None


def read(root: Path) -> Dataset:
    reader = VocReader(CLASSES)
    splits: dict[str, list[Sample]] = {}
    for weather, wanted in _LISTS.items():
        folder = subfolder(root, weather)
        if folder is None:
            reader.index.report("split is missing (left out)", root / weather)
            continue
        voc, lists = _find_voc(folder, set(wanted.values()))
        splits |= reader.listed(voc, {split: lists[name] for split, name in wanted.items()})
    dataset = reader.index.dataset("dwd", root, CLASSES, splits)
    return replace(dataset, domains=[name for name in TARGETS if name in dataset.splits])


def _find_voc(weather: Path, needed: set[str]) -> tuple[Path, dict[str, Path]]:
    """`VOC2007`, which some archives put one folder deeper."""
    level = [weather]
    for _ in range(3):
        for folder in level:
            if (lists := split_lists(folder)).keys() >= needed:
                return folder, lists
        level = [inner for folder in level for inner in subfolders(folder)]
    names = " and ".join(f"{name}.txt" for name in sorted(needed))
    raise InputError(f"{weather} has no VOC2007/ImageSets/Main with {names}")
