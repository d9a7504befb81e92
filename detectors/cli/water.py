"""`physaug-detect water`."""

from pathlib import Path
from typing import Literal

from detectors.cli.messages import report_failures


def water(
    data: str,
    out: str,
    engine: Literal["optics", "colour", "wct2"] = "optics",
    styles: list[str] | None = None,
    weights: str | None = None,
    split: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
) -> int:
    """Writes a data set in eight types of water, labels included. Run again, it resumes.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        out: Gets `train2017`, `val2017`, `type1` to `type7`, `val_type1` to `val_type8`, and a
            sheet of the types.
        engine: `optics` needs no files, `colour` needs styles, and `wct2` also weights.
        styles: Eight photos in the order of their types, or one folder that holds them.
        weights: The folder with WCT2's checkpoints.
        split: Becomes the validation split. By default `val`, or `test` if there is none.
        device: `cuda` is for `wct2`, and uses one process.
        workers: Processes, by default one for each core.
    """
    from detectors.data import open_dataset
    from detectors.water.folders import SHEET, write_water
    from physaug_cuda.io import printable

    dataset, folder = open_dataset(data), Path(out)
    failures = write_water(
        dataset, folder, engine, styles or (), weights, split=split, device=device, workers=workers
    )
    left_out = f", without {len(failures)} unreadable images" if failures else ""
    print(printable(f"Wrote the originals and the water types to {folder}{left_out}"))
    if (folder / SHEET).exists():
        print(printable(f"The eight types side by side: {folder / SHEET}"))
    return report_failures(failures)
