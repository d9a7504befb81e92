"""The subcommands that work on a data set, and not on a run."""

from collections.abc import Iterable, Sequence
from json import dumps
from pathlib import Path
from typing import Any, Literal

from detectors.config import BackboneConfig, WaterConfig
from detectors.data import open_dataset
from detectors.data.layout import TYPES
from detectors.data.records import count_boxes
from detectors.data.splits import test_split
from detectors.evaluation.scope import SEVERITIES, select
from detectors.report.tables import align
from physaug_cuda.io import InputError, printable

_PLACES = 3  # shown for each kind of problem


def inspect(data: str, json: bool = False, images: Path | None = None) -> None:
    """Finds a data set's format, counts its images and usable boxes, and reports its problems.

    Args:
        json: Prints the format, the classes, the counts and the problems as JSON.
    """
    dataset = open_dataset(data, images)
    boxes = {x: count_boxes(y, len(dataset.classes)) for x, y in dataset.splits.items()}
    rows = [(x, len(y), *boxes[x].sum(1).tolist()) for x, y in dataset.splits.items()]
    if json:
        splits = {x: {"images": count, "boxes": usable} for x, count, usable, _ in rows}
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


def score(truth: str, detections: str, json: bool = False) -> None:
    """Scores anyone's COCO results.

    Args:
        truth: A COCO annotation file. Its images need not be there.
        detections: COCO results, as a list or under `annotations`. Where they have a
            `file_name` or a `category`, those count before the ids.
        json: Prints JSON, with scores from 0 to 1, in place of the table.
    """
    from detectors.data.coco_json import read_results, read_truth
    from detectors.evaluation.metrics import class_table, score_detections

    dataset = read_truth(Path(truth))
    found = read_results(Path(detections), dataset)
    dataset.tell_problems()
    scores = score_detections(dataset.split("val"), found, dataset.classes)
    print(dumps(scores, indent=2) if json else class_table(scores))


def corrupt(
    data: str,
    out: Path,
    split: str | None = None,
    corruptions: list[str] | None = None,
    severities: list[int] | None = None,
    workers: int | None = None,
    images: Path | None = None,
) -> list[str]:
    """Writes corrupted copies of a split, with COCO labels. Run again, it resumes.

    Args:
        out: Gets `<corruption>/<severity>/<name>.png` and `annotations.json`.
        corruptions: Names, `all` for ImageNet-C's 15 (the default), or `tuning` for its other 4.
        severities: From 1 to 5. By default all five.
    """
    from detectors.evaluation.copies import write_corruptions

    pairs = select(corruptions or "all", severities or SEVERITIES)
    dataset = open_dataset(data, images)
    count = len(dataset.split(split := test_split(dataset, split)))
    dataset.tell_problems()
    failures = write_corruptions(dataset, split, out, pairs, workers)
    print(printable(f"Corrupted {count - len(failures)} of the {count} images of {split}: {out}"))
    return failures


def water(
    data: str,
    out: Path,
    engine: Literal["optics", "colour", "wct2"] = "optics",
    styles: list[str] | None = None,
    weights: str | None = None,
    split: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    images: Path | None = None,
) -> list[str]:
    """Writes a data set in eight types of water, labels included. Run again, it resumes.

    Args:
        out: Gets `train2017`, `val2017`, `type1` to `type7` and `val_type1` to `val_type8`.
        engine: `optics` needs no files, `colour` needs styles, and `wct2` also weights.
        split: Becomes the validation split. By default `val`, or `test` if there is none.
        device: `cuda` is for `wct2`, and uses one process.
    """
    from detectors.data.urpc import SHEET
    from detectors.water.datasets import write_water

    dataset = open_dataset(data, images)
    dataset.tell_problems()
    config = WaterConfig(engine=engine, styles=styles or [], weights=weights)
    failures = write_water(dataset, test_split(dataset, split), out, config, device, workers)
    print(printable(f"Wrote the originals and the water types to {out}. {SHEET} shows a few."))
    return failures


def styles(
    data: str,
    out: Path,
    baseline: str | None = None,
    runs: list[str] | None = None,
    engine: Literal["auto", "optics", "colour", "wct2"] = "auto",
    styles: list[str] | None = None,
    weights: str | None = None,
    split: str | None = None,
    images: int = 16,
    backbone: str = "resnet50.tv_in1k",
    backbone_weights: str = "pretrained",
    device: str = "auto",
) -> None:
    """Measures the style distance between water types, and correlates it with training's gains.

    Args:
        out: The folder for `styles.json` and `styles.png`.
        baseline: A run that was trained on the originals alone.
        runs: Each trained on the originals and one type. The water is then the one they had.
        engine: `auto` reads the data set's own type folders if it has any, and else is `optics`.
        images: How many of the split's images a type's style is averaged over.
        backbone: The timm model whose features are compared.
        backbone_weights: `pretrained` downloads timm's, `random` takes none, or a file.
    """
    from detectors.study import style

    water = WaterConfig(engine=engine, styles=styles or [], weights=weights)
    if bool(baseline) != bool(runs):
        raise InputError("gains need both --baseline and --runs")
    if baseline and runs:
        if water != WaterConfig():
            raise InputError("the runs decide the water: leave out --engine, --styles, --weights")
        by_type, water = style.sort_runs(baseline, runs)
    dataset, network = open_dataset(data), BackboneConfig(backbone, backbone_weights)
    dataset.tell_problems()
    split = test_split(dataset, split)
    report: dict[str, Any] = {"data": str(dataset.root), "split": split, "backbone": backbone}
    report["problems"] = dataset.problem_summary()
    report["distances"] = style.measure_distances(dataset, split, water, network, images, device)
    if baseline:
        report |= style.measure_gains(dataset, split, water, baseline, by_type, device)
        report |= style.correlate(report)
    print(style.write_styles(report, out))
