"""The subcommands that compare runs."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from detectors.config import BackboneConfig, WaterConfig
from detectors.data import open_dataset
from detectors.data.splits import test_split
from physaug_cuda.io import InputError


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
    from detectors.study.comparison import compare
    from detectors.study.plan import load_study
    from detectors.study.report import write_report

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
    from detectors.study import style, style_report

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
    print(style_report.write_styles(report, out))
