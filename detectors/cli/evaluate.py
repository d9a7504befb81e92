"""`physaug-detect evaluate`."""

from json import dumps
from typing import Literal


def evaluate(
    run: str,
    checkpoint: str = "last",
    data: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    corruptions: list[str] | None = None,
    severities: list[int] | None = None,
    stored: str | None = None,
    cache: str = "auto",
    water: bool = False,
    skip: list[Literal["domains", "water"]] | None = None,
    min_score: float | None = None,
    out: str | None = None,
    json: bool = False,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
) -> int:
    """Scores a run: clean, and by domain, water type or corruption. Run again, it resumes.

    Args:
        run: The run's folder, or a checkpoint.
        checkpoint: `last` or `best`.
        data: Another data set than the run's own. Classes are matched by name.
        split: By default the one that the run was validated on.
        limit: Tests only this many images of each split, the same ones for every run.
        corruptions: Names, `all` for ImageNet-C's 15, or `tuning` for its other 4.
        severities: From 1 to 5. By default all five.
        stored: Reads the corruptions from `<corruption>/<severity>/` in this folder.
        cache: The folder that keeps the slow corruptions for all runs, or `none`. `auto` is
            `~/.cache/physaug/corruptions`.
        water: Tests the eight water types also on a run that was not trained on them.
        skip: Leaves out the domains or the water types.
        min_score: Cuts detections below this confidence. The DG-YOLO paper cuts at 0.5.
        out: The folder for the results. By default `evaluation` in the run's.
        json: Prints the report as JSON in place of the tables.
        device: `auto` takes a GPU if there is one.
        workers: Processes that read and corrupt images.
    """
    from detectors.evaluation import evaluate as evaluation
    from detectors.evaluation.corruptions import SEVERITIES
    from detectors.evaluation.tables import format_report
    from physaug_cuda.io import printable

    report = evaluation.evaluate(
        run,
        checkpoint=checkpoint,
        data=data,
        split=split,
        limit=limit,
        corruptions=corruptions or (),
        severities=severities or SEVERITIES,
        stored=stored,
        cache=cache,
        water=water,
        skip=skip or (),
        min_score=min_score,
        out=out,
        device=device,
        workers=workers,
    )
    if json:
        print(dumps(report, indent=2))
        return 0
    print(format_report(report), end="\n\n")
    if report["cache"]:
        print(printable(f"The slow corruptions are cached in {report['cache']}"))
    print(printable(f"Wrote {report['files']['json']}, and .csv and .png beside it."))
    return 0
