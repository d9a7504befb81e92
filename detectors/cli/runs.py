"""The subcommands that make runs, or use them."""

import os
from dataclasses import replace
from itertools import takewhile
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
        config: A YAML file, or quick-weather, quick-faster-rcnn, quick-dg-yolo, dwd, cityscapes or
            urpc. By default, that of the run in --out.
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
    model: list[str],
    checkpoint: str = "last",
    data: str | None = None,
    images: str | None = None,
    split: str | None = None,
    metric: str | None = None,
    stored: str | None = None,
    cache: str = "auto",
    out: str | None = None,
    json: bool = False,
    device: str = "auto",
    workers: int | None = None,
    **conditions: Any,
) -> None:
    """Scores detectors under each condition, and compares them. Run again, it resumes.

    Args:
        model: A run, `hf:NAME`, `ultralytics:FILE`, `torchvision:NAME` or `python:MODULE:NAME`.
            Any more are compared with the first.
        data: The labelled images, by default a run's own. Classes are matched by name.
        split: By default the one that a run was validated on, or `val`, `test` or the only one.
        metric: Gets the intervals: `ap`, `ap50`, `voc07_ap50`, ... By default a run's, or `ap50`.
        cache: Where the slow corruptions are kept, or `none`. `auto` is `~/.cache/physaug`.
        out: The folder for the results. By default `evaluation`, in the first run's folder if any.
        json: Prints the report as JSON in place of the tables, or a list of them.
        workers: Processes that read and corrupt images.
    """
    from detectors.evaluation.report import format_report

    conditions.update(checkpoint=checkpoint, data=data, images=images, split=split, metric=metric)
    conditions.update(stored=stored, cache=cache, out=out, device=device, workers=workers)
    reports = detectors.evaluate(model, **conditions)
    print(
        dumps(reports if model[1:] else reports[0], indent=2) if json else format_report(*reports)
    )


def predict(
    model: str,
    images: list[Path],
    out: Path | None = None,
    min_score: float = _DRAWN_FROM,
    no_pictures: bool = False,
    rename: list[str] | None = None,
    checkpoint: str = "last",
    device: str = "auto",
) -> list[str]:
    """Draws a model's detections on images, and writes them as COCO JSON.

    Args:
        model: A run, `hf:NAME`, `ultralytics:FILE`, `torchvision:NAME` or `python:MODULE:NAME`.
        images: Files or folders, or one COCO annotation file, whose ids the results then take.
            More models may come before them, and are drawn side by side.
        out: The folder for the results. By default `predictions`, in the first run's if any.
        min_score: Weaker detections are not drawn. The JSON has them all.
        no_pictures: Writes only the JSON.
        rename: Each `OLD=NEW` renames a class of the models.
    """
    from detectors.evaluation.scope import read_pairs
    from detectors.inference.loading import load_models, results_folder
    from detectors.inference.predictions import Predictions

    if no_pictures and min_score not in (0, _DRAWN_FROM):
        raise InputError("--min-score chooses what is drawn, and does nothing with --no-pictures")
    more, images = _models_and_images(images)
    job = Predictions(images, read_pairs("rename", rename or ()))
    models = load_models([model, *more], checkpoint=checkpoint, device=device)
    out = out or results_folder([*models.values()], "predictions")
    failures = job.write(models, out, None if no_pictures else min_score)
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
    from detectors.inference.loading import is_foreign, load_models, results_folder
    from detectors.report import figures

    more, image = _models_and_images(image)
    if any(map(is_foreign, (run, *more))):
        raise InputError("explain needs a detector's gradients, and so a run of `train`")
    files = [file for path in image for file in list_images(path)]
    if len(files) > _MOST_EXPLAINED:
        raise InputError(f"a sheet holds {_MOST_EXPLAINED} images, and these are {len(files):,}")
    predictors: Any = load_models([run, *more], checkpoint=checkpoint, device=device)
    folder = results_folder(predictors.values(), "explain")
    figures.check_sheet_path(out := out or folder / f"{files[0].name}.png")
    rows = []
    for pixels in list(map(read_image, files)):
        for name, predictor in predictors.items():
            (caption, first), *rest = saliency.explain(predictor, pixels, detection, samples, noise)
            rows.append([(f"{name}: {caption}", first), *rest])
    figures.save_picture(figures.contact_sheet(rows), out)
    print(printable(f"Wrote {out}"))


def export(run: str, out: str | None = None, checkpoint: str = "last") -> None:
    """Exports a one-stage run through torch.export, without its training-only parts.

    Args:
        out: The `.pt2` file. By default it lies beside the checkpoint, under the same name.
    """
    print(printable(f"Wrote {detectors.export(run, out, checkpoint)}"))


def _models_and_images(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    from detectors.inference.loading import is_foreign

    models = [
        *takewhile(lambda x: is_foreign(x) or x.suffix == ".pt" or (x / "last.pt").exists(), paths)
    ]
    if len(models) == len(paths):
        raise InputError("every path is a run or a model. Give images after them.")
    return models, paths[len(models) :]


def study(
    file: str,
    out: Path | None = None,
    arms: list[str] | None = None,
    seeds: list[int] | None = None,
    jobs: int = 1,
    stored: Path | None = None,
    cache: Path | None = None,
    baseline: str | None = None,
    domain: list[str] | None = None,
    by: list[str] | None = None,
    rename: list[str] | None = None,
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
        domain: As for `evaluate`: each `NAME=PATH` is another condition to test in.
        by: Scores the test images apart by these attributes.
        rename: Each `OLD=NEW` renames a class for the tests.
        report_only: Runs nothing, and needs only `results` in --out.
    """
    from detectors.study.comparison import compare
    from detectors.study.plan import load_study
    from detectors.study.report import write_report

    tests = {"test.domain": domain, "test.by": by, "test.rename": rename}
    settings |= {name: values for name, values in tests.items() if values}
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
        print(write_report(compare(plan, out), out, plan.cells()))
    return failures
