"""`physaug-detect explain`."""

from pathlib import Path

from detectors.cli.runs import load_runs, split_runs
from physaug_cuda.io import InputError, printable

_MOST_IMAGES = 12


def explain(
    run: str,
    image: list[str],
    out: str | None = None,
    detection: int = 1,
    samples: int = 24,
    noise: float = 0.05,
    checkpoint: str = "last",
    device: str = "auto",
) -> int:
    """Draws the backbone's heatmaps, and SmoothGrad for a detection.

    Args:
        run: The run's folder, or a checkpoint.
        image: A file, or a few. More runs may come before it, and get a row each.
        out: The picture. By default `explain/` in the first run's folder, and the image's name.
        detection: Which one SmoothGrad explains. 1 is the surest.
        samples: The noisy copies that SmoothGrad averages.
        noise: Their standard deviation, where white is 1.
        checkpoint: `last` or `best`.
        device: `auto`, `cpu` or `cuda`.
    """
    from detectors.data.images import list_images, read_image
    from detectors.inference import saliency
    from detectors.report import pictures as plotting

    runs, paths = split_runs(run, image)
    files = [file for path in paths for file in list_images(path)]
    if len(files) > _MOST_IMAGES:
        raise InputError(f"a sheet holds {_MOST_IMAGES} images, and these are {len(files):,}")
    images = [read_image(file) for file in files]
    predictors = load_runs(runs, checkpoint, device)
    folder = next(iter(predictors.values())).path.parent / "explain"
    path = Path(out or folder / f"{files[0].name}.png")
    plotting.check_sheet_path(path)
    rows = []
    for pixels in images:
        for name, predictor in predictors.items():
            (caption, first), *rest = saliency.explain(predictor, pixels, detection, samples, noise)
            rows.append([(f"{name}: {caption}", first), *rest])
    plotting.save_sheet(plotting.contact_sheet(rows), path)
    print(printable(f"Wrote {path}"))
    return 0
