"""`physaug-detect inspect`."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from json import dumps

import numpy as np

from detectors.data import open_dataset
from detectors.data.records import Dataset
from detectors.data.urpc import TYPES
from detectors.report.tables import align
from physaug_cuda.io import printable

_PLACES = 3  # shown for each kind of problem


def inspect(data: str, json: bool = False) -> int:
    """Finds a data set's format, counts its images and usable boxes, and reports its problems.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        json: Prints the format, the classes and the counts as JSON.
    """
    dataset = open_dataset(data)
    counts = {
        split: {"images": len(samples), "boxes": sum(len(x.boxes) for x in samples)}
        for split, samples in dataset.splits.items()
    }
    if json:
        print(dumps({"format": dataset.format, "classes": dataset.classes, "splits": counts}))
        return 0
    print(f"{printable(dataset.root)}: {dataset.format}\n")
    rows = [(split, *count.values()) for split, count in counts.items()]
    print(_table(("split", "images", "boxes"), rows), "", sep="\n")
    print(_boxes_by_class(dataset), "", *_problems(dataset), sep="\n")
    return 0


def _boxes_by_class(dataset: Dataset) -> str:
    # Water types repeat their originals' boxes.
    shown = {split: x for split, x in dataset.splits.items() if split not in TYPES}
    shown = shown or dataset.splits
    columns = [
        np.bincount(np.concatenate([x.labels for x in samples]), minlength=len(dataset.classes))
        for samples in shown.values()
    ]
    return _table(("class", *shown), list(zip(dataset.classes, *columns, strict=True)))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return align([header, *([str(name), *(f"{x:,}" for x in rest)] for name, *rest in rows)])


def _problems(dataset: Dataset) -> Iterator[str]:
    places = defaultdict(list)
    for problem in dataset.problems:
        places[problem.kind].append(problem.where.removeprefix(f"{dataset.root}{os.sep}"))
    if not places:
        yield "No problems."
    for kind, found in places.items():
        yield f"{len(found):,} × {printable(kind)}"
        yield from (f"    {printable(where)}" for where in found[:_PLACES])
        if len(found) > _PLACES:
            yield f"    and {len(found) - _PLACES:,} more"
