"""The Diverse Weather Dataset: five VOC folders, of which one is trained on."""

import re
from dataclasses import replace
from pathlib import Path

from detectors.data import voc
from detectors.data.index import Index
from detectors.data.records import Dataset

CLASSES = ("bus", "bike", "car", "motor", "person", "rider", "truck")
TARGETS = ("night_sunny", "dusk_rainy", "night_rainy", "daytime_foggy")

# Each split's weather, and the list that it is read from.
_LISTS = {x: ("daytime_(clear|sunny)", x) for x in ("train", "test")}
_LISTS |= {x: (x, "train") for x in TARGETS}


def find_lists(index: Index) -> dict[str, list[Path]]:
    paths = [x for x in index.files.of(".txt") if "imagesets" in str(x).lower()]
    spelt = {x: str(x.relative_to(index.files.root)).lower().replace("-", "_") for x in paths}
    return {
        split: [path]
        for split, (weather, name) in _LISTS.items()
        for path in paths
        if re.search(rf"\b{weather}/(.+/)?imagesets/(main/)?{name}\.txt$", spelt[path])
    }


def read(index: Index) -> Dataset:
    lists = find_lists(index)
    for split in sorted(_LISTS.keys() - lists.keys()):
        index.report("split is missing (left out)", split)
    index.merge(dict(enumerate(CLASSES)))
    index.fixed = True
    dataset = index.dataset("dwd", voc.read(index, index.files.images, lists))
    return replace(dataset, domains=[name for name in TARGETS if name in dataset.splits])
