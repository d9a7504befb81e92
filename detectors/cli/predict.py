"""`physaug-detect predict`."""

from pathlib import Path

from detectors.cli.messages import report_failures
from detectors.cli.runs import load_runs, split_runs
from physaug_cuda.io import printable


def predict(
    run: str,
    images: list[str],
    out: str | None = None,
    min_score: float = 0.3,
    no_pictures: bool = False,
    checkpoint: str = "last",
    device: str = "auto",
) -> int:
    """Draws a run's detections on images, and writes them as COCO JSON.

    Args:
        run: The run's folder, or a checkpoint.
        images: Files or folders, or one COCO annotation file, whose ids the results then take.
            More runs may come before them, and are drawn side by side.
        out: The folder for the results. By default `predictions` in the first run's.
        min_score: Weaker detections are not drawn. The JSON has them all.
        no_pictures: Writes only the JSON.
        checkpoint: `last` or `best`.
        device: `auto`, `cpu` or `cuda`.
    """
    from detectors.inference.predictions import find_images, write_predictions

    runs, paths = split_runs(run, images)
    found = find_images(paths)
    predictors = load_runs(runs, checkpoint, device)
    folder = Path(out or next(iter(predictors.values())).path.parent / "predictions")
    failures = write_predictions(predictors, found, folder, None if no_pictures else min_score)
    done = len(found.images) - len(failures)
    print(
        printable(f"Wrote the detections of {done:,} of {len(found.images):,} images to {folder}")
    )
    return report_failures(failures)
