"""`physaug-detect corrupt`."""

from pathlib import Path

from detectors.cli.messages import report_failures


def corrupt(
    data: str,
    out: str,
    split: str | None = None,
    corruptions: list[str] | None = None,
    severities: list[int] | None = None,
    workers: int | None = None,
) -> int:
    """Writes corrupted copies of a split, with COCO labels. Run again, it resumes.

    Args:
        data: The data set's folder or index file, or `toy` for a generated one.
        out: Gets `<corruption>/<severity>/<name>.png` and `annotations.json`.
        split: By default `val`, or `test` if there is none.
        corruptions: Names, `all` for ImageNet-C's 15 (the default), or `tuning` for its other 4.
        severities: From 1 to 5. By default all five.
        workers: Processes, by default one for each core.
    """
    from detectors.data import open_dataset
    from detectors.data.splits import test_split
    from detectors.evaluation.corruptions import SEVERITIES
    from detectors.evaluation.stored import write_corruptions
    from physaug_cuda.io import printable

    dataset = open_dataset(data)
    split = test_split(dataset, split)
    failures = write_corruptions(
        dataset, split, Path(out), corruptions or "all", severities or SEVERITIES, workers
    )
    count = len(dataset.split(split))
    print(printable(f"Corrupted {count - len(failures)} of the {count} images of {split}: {out}"))
    return report_failures(failures)
