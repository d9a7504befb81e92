"""The subcommands that write altered copies of a data set."""

from pathlib import Path
from typing import Literal

from detectors.config import WaterConfig
from detectors.data import open_dataset
from detectors.data.splits import test_split
from detectors.evaluation.corruptions import SEVERITIES, select
from physaug_cuda.io import printable


def corrupt(
    data: str,
    out: Path,
    split: str | None = None,
    corruptions: list[str] | None = None,
    severities: list[int] | None = None,
    workers: int | None = None,
) -> list[str]:
    """Writes corrupted copies of a split, with COCO labels. Run again, it resumes.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        out: Gets `<corruption>/<severity>/<name>.png` and `annotations.json`.
        split: By default `val`, or `test` if there is none.
        corruptions: Names, `all` for ImageNet-C's 15 (the default), or `tuning` for its other 4.
        severities: From 1 to 5. By default all five.
        workers: Processes, by default one for each core.
    """
    from detectors.evaluation.stored import write_corruptions

    pairs, dataset = select(corruptions or "all", severities or SEVERITIES), open_dataset(data)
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
) -> list[str]:
    """Writes a data set in eight types of water, labels included. Run again, it resumes.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        out: Gets `train2017`, `val2017`, `type1` to `type7` and `val_type1` to `val_type8`.
        engine: `optics` needs no files, `colour` needs styles, and `wct2` also weights.
        styles: Eight photos in the order of their types, or one folder that holds them.
        weights: The folder with WCT2's checkpoints.
        split: Becomes the validation split. By default `val`, or `test` if there is none.
        device: `cuda` is for `wct2`, and uses one process.
        workers: Processes, by default one for each core.
    """
    from detectors.water.folders import SHEET, write_water

    dataset = open_dataset(data)
    dataset.tell_problems()
    config = WaterConfig(engine=engine, styles=styles or [], weights=weights)
    failures = write_water(dataset, test_split(dataset, split), out, config, device, workers)
    print(printable(f"Wrote the originals and the water types to {out}. {SHEET} shows a few."))
    return failures
