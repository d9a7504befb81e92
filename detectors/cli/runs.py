"""The subcommands that make runs, or use them."""

import os
from dataclasses import replace
from itertools import dropwhile, takewhile
from json import dumps
from pathlib import Path
from typing import Any

import detectors
from detectors.data.images import list_images, read_image
from physaug_cuda.io import InputError, printable

_MOST_EXPLAINED = 12
_DRAWN_FROM = 0.3


def train(out: Path | None = None, config: str | None = None, **settings: Any) -> None:
    """Trains a detector. Run again, it resumes.

    Each option below replaces a value of the config. The defaults shown are those of an empty one.

    Args:
        out: The run's folder.
        config: A YAML file, or quick-faster-rcnn, quick-dg-yolo, dwd, cityscapes or urpc. By
            default, that of the run in --out.
    """
    from detectors.config.loading import SHIPPED
    from detectors.evaluation.metrics import class_table

    if out is None:
        raise InputError("train needs --out, the folder for the run")
    if config is None and not (out / "config.yaml").is_file():
        raise InputError(f"a new run needs --config: a YAML file, or one of {', '.join(SHIPPED)}")
    chosen = detectors.load_config(config or out / "config.yaml", settings)
    metrics = detectors.train(chosen, out)
    if os.environ.get("RANK", "0") == "0":
        advice = printable(f"The run is in {out}. Try `physaug-detect evaluate {out}`.")
        print(class_table(metrics), advice, sep="\n\n")


def evaluate(
    run: str,
    checkpoint: str = "last",
    data: str | None = None,
    split: str | None = None,
    stored: str | None = None,
    cache: str = "auto",
    out: str | None = None,
    json: bool = False,
    device: str = "auto",
    workers: int | None = None,
    **conditions: Any,
) -> None:
    """Scores a run: clean, and by domain, water type or corruption. Run again, it resumes.

    Args:
        data: Another data set than the run's own. Classes are matched by name.
        split: By default the one that the run was validated on.
        cache: Where the slow corruptions are kept, or `none`. `auto` is `~/.cache/physaug`.
        out: The folder for the results. By default `evaluation` in the run's.
        json: Prints the report as JSON in place of the tables.
        workers: Processes that read and corrupt images.
    """
    from detectors.evaluation.report import format_report

    conditions.update(checkpoint=checkpoint, data=data, split=split, stored=stored, cache=cache)
    report = detectors.evaluate(run, out=out, device=device, workers=workers, **conditions)
    print(dumps(report, indent=2) if json else format_report(report))


def predict(
    run: Path,
    images: list[Path],
    out: Path | None = None,
    min_score: float = _DRAWN_FROM,
    no_pictures: bool = False,
    checkpoint: str = "last",
    device: str = "auto",
) -> list[str]:
    """Draws a run's detections on images, and writes them as COCO JSON.

    Args:
        images: Files or folders, or one COCO annotation file, whose ids the results then take.
            More runs may come before them, and are drawn side by side.
        out: The folder for the results. By default `predictions` in the first run's.
        min_score: Weaker detections are not drawn. The JSON has them all.
        no_pictures: Writes only the JSON.
    """
    from detectors.inference.predictions import Predictions

    if no_pictures and min_score not in (0, _DRAWN_FROM):
        raise InputError("--min-score chooses what is drawn, and does nothing with --no-pictures")
    job = Predictions(_not_runs(images))
    predictors, folder = _load_runs(run, images, checkpoint, device)
    out = out or folder / "predictions"
    failures = job.write(predictors, out, None if no_pictures else min_score)
    done = len(job.images) - len(failures)
    print(printable(f"Wrote the detections of {done:,} of {len(job.images):,} images to {out}"))
    return failures


def explain(
    run: Path,
    image: list[Path],
    out: Path | None = None,
    detection: int = 1,
    samples: int = 24,
    noise: float = 0.05,
    checkpoint: str = "last",
    device: str = "auto",
) -> None:
    """Draws the backbone's heatmaps, and SmoothGrad for a detection.

    Args:
        image: A file, or a few. More runs may come before it, and get a row each.
        out: The picture. By default `explain/` in the first run's folder, and the image's name.
        detection: Which one SmoothGrad explains. 1 is the surest.
        samples: The noisy copies that SmoothGrad averages.
        noise: Their standard deviation, where white is 1.
    """
    from detectors.inference import saliency
    from detectors.report import figures

    files = [file for path in _not_runs(image) for file in list_images(path)]
    if len(files) > _MOST_EXPLAINED:
        raise InputError(f"a sheet holds {_MOST_EXPLAINED} images, and these are {len(files):,}")
    predictors, folder = _load_runs(run, image, checkpoint, device)
    figures.check_sheet_path(out := out or folder / "explain" / f"{files[0].name}.png")
    rows = []
    for pixels in list(map(read_image, files)):
        for name, predictor in predictors.items():
            (caption, first), *rest = saliency.explain(predictor, pixels, detection, samples, noise)
            rows.append([(f"{name}: {caption}", first), *rest])
    figures.save_picture(figures.contact_sheet(rows), out)
    print(printable(f"Wrote {out}"))


def export(run: str, out: str | None = None, checkpoint: str = "last") -> None:
    """Exports a YOLO run through torch.export, without its training-only parts.

    Args:
        out: The `.pt2` file. By default it lies beside the checkpoint, under the same name.
    """
    print(printable(f"Wrote {detectors.export(run, out, checkpoint)}"))


def _is_run(path: Path) -> bool:
    return path.suffix == ".pt" or (path / "last.pt").exists()


def _not_runs(paths: list[Path]) -> list[Path]:
    if not (images := list(dropwhile(_is_run, paths))):
        raise InputError("every path is a run. Give images after them.")
    return images


def _load_runs(run: Path, more: list[Path], checkpoint: str, device: str) -> tuple[dict, Path]:
    """By the shortest names that tell them apart, with the first one's folder."""
    paths = [Path(os.path.abspath(x)) for x in (run, *takewhile(_is_run, more))]
    shared, load = os.path.commonpath([path.parent for path in paths]), detectors.Predictor.load
    predictors = {str(x.relative_to(shared)): load(x, checkpoint, device) for x in paths}
    return predictors, paths[0] if paths[0].is_dir() else paths[0].parent


def study(
    file: str,
    out: Path | None = None,
    arms: list[str] | None = None,
    seeds: list[int] | None = None,
    jobs: int = 1,
    stored: Path | None = None,
    cache: Path | None = None,
    baseline: str | None = None,
    report_only: bool = False,
    **settings: Any,
) -> list[str]:
    """Trains and tests each arm with each seed, and compares them. Run again, it resumes.

    Each setting below, such as --data, replaces that value in every arm.

    Args:
        file: A study's YAML file, or the name of a shipped one, such as dwd, cityscapes or urpc.
        out: The study's folder.
        arms: Runs only these. The report covers every finished cell.
        seeds: Runs only these.
        jobs: Cells that run at once, sharing the cores and taking the GPUs in turn.
        cache: Where they are written otherwise. Studies can share it. By default in --out.
        baseline: The arm that the others are compared with, in place of the file's.
        report_only: Runs nothing, and needs only `results` in --out.
    """
    from detectors.study.plan import load_study
    from detectors.study.report import write_report
    from detectors.study.results import compare

    plan, failures = load_study(file, settings), []
    plan = replace(plan, baseline=baseline or plan.baseline)
    if out is None:
        raise InputError("study needs --out, the folder for its runs and results")
    if report_only and (arms or seeds):
        raise InputError("--arms and --seeds choose what is run. A report covers all results.")
    if not report_only:
        from detectors.study.runner import run_study

        failures = run_study(plan, out, arms or (), seeds or (), jobs, stored, cache)
    if not failures or any(cell.result(out).exists() for cell in plan.cells()):
        print(write_report(compare(plan, out), out))
    return failures
