"""`physaug-detect inspect`."""

from collections.abc import Iterable, Sequence
from json import dumps

from detectors.data import open_dataset
from detectors.data.layout import TYPES
from detectors.data.records import count_boxes
from detectors.report.tables import align
from physaug_cuda.io import printable

_PLACES = 3  # shown for each kind of problem


def inspect(data: str, json: bool = False) -> None:
    """Finds a data set's format, counts its images and usable boxes, and reports its problems.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        json: Prints the format, the classes, the counts and the problems as JSON.
    """
    dataset = open_dataset(data)
    boxes = {x: count_boxes(y, len(dataset.classes)) for x, y in dataset.splits.items()}
    rows = [(x, len(y), *boxes[x].sum(1).tolist()) for x, y in dataset.splits.items()]
    if json:
        splits = {x: {"images": images, "boxes": usable} for x, images, usable, _ in rows}
        found = {"format": dataset.format, "classes": dataset.classes, "splits": splits}
        ignored = {x: count for x, *_, count in rows}
        print(dumps(found | {"ignored": ignored, "problems": dataset.problem_places()}))
        return
    # Water types repeat their originals' boxes.
    shown = {x: y for x, y in boxes.items() if x not in TYPES} or boxes
    columns = {x: y[0] for x, y in shown.items()}
    header = ["split", "images", "boxes"]
    if any(y[1].any() for y in shown.values()):
        columns["difficult or crowd"] = sum(y[1] for y in shown.values())
        header.append("difficult or crowd")
    print(f"{printable(dataset.root)}: {dataset.format}\n")
    print(_table(header, (row[: len(header)] for row in rows)))
    print(_table(["class", *columns], zip(dataset.classes, *columns.values(), strict=True)))
    for kind, places in dataset.problem_places().items():
        print(
            f"{len(places):,} × {printable(kind)}", *map(printable, places[:_PLACES]), sep="\n    "
        )
        if len(places) > _PLACES:
            print(f"    and {len(places) - _PLACES:,} more")
    if not dataset.problems:
        print("No problems.")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return align([header, *([str(name), *(f"{x:,}" for x in rest)] for name, *rest in rows)]) + "\n"
