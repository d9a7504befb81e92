"""Tests a trained detector under every condition asked for, and keeps each finished one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from detectors.data import open_dataset
from detectors.data.records import Dataset
from detectors.data.splits import hold_out, test_split
from detectors.evaluation.conditions import digest, gather
from detectors.evaluation.corruptions import SEVERITIES, SLOW, cache_folder
from detectors.evaluation.plots import plot_report
from detectors.evaluation.scope import Scope
from detectors.evaluation.scorer import Scorer
from detectors.evaluation.summary import Report, summarise
from detectors.evaluation.tables import csv_rows
from detectors.files.text import write_csv, write_json
from detectors.inference.predictor import Predictor
from detectors.report.pictures import save_figure
from physaug_cuda.io import require_writable

FORMAT_VERSION = 1


def evaluate(
    run: str | Path | Predictor,
    *,
    checkpoint: str = "last",
    data: str | Path | Dataset | None = None,
    split: str | None = None,
    limit: int | None = None,
    corruptions: str | Sequence[str] = (),
    severities: Sequence[int] = SEVERITIES,
    stored: str | Path | None = None,
    cache: str | Path | None = "auto",
    water: bool = False,
    skip: Collection[Literal["domains", "water"]] = (),
    min_score: float | None = None,
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
) -> Report:
    """Returns the report, and writes it as JSON, CSV and a plot.

    The arguments are the options of `physaug-detect evaluate`. All are checked, and every file is
    found, before the first image is detected. `docs/evaluation.md` describes the report.
    """
    names = corruptions if isinstance(corruptions, str) else list(corruptions)
    names = names or ("all" if stored else [])
    scope = Scope(names, list(severities), water, list(skip), limit, min_score)
    scope.check()
    if isinstance(run, str | Path):
        predictor = Predictor.load(run, checkpoint, device, workers)
    else:
        predictor = run
    config = predictor.config
    if data is None:
        data, split = str(config.data), split or config.eval.split
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    if config.train.holdout and config.train.split in dataset.splits:
        dataset, split = hold_out(dataset, config.train), split or config.eval.split
    split = test_split(dataset, split)
    out = Path(out) if out else predictor.path.parent / "evaluation"
    scorer = Scorer(predictor, dataset.classes, min_score, out / "conditions")

    stored = Path(stored) if stored else None
    is_slow = not stored and any(name in SLOW for name, _ in scope.pairs())
    cache = cache_folder(cache) if is_slow else None
    conditions = gather(scope, dataset, split, config.water, stored, cache)
    require_writable(out)

    scores, seen = scorer.score(conditions), config.water.seen_types
    # Named for all that went into it, so that no other evaluation takes its place.
    stem = f"{predictor.path.stem}-{digest(split, seen, *map(scorer.key, conditions))[:8]}"
    files = {suffix: out / f"{stem}.{suffix}" for suffix in ("json", "csv", "png")}
    report = {
        "format_version": FORMAT_VERSION,
        "run": str(predictor.path.parent),
        "checkpoint": predictor.path.name,
        "fingerprint": predictor.fingerprint,
        "data": str(dataset.root),
        "split": split,
        "metric": config.eval.metric,
        "min_score": config.eval.min_score if min_score is None else min_score,
        "stored_corruptions": stored and str(stored),
        "cache": cache and str(cache),
        "seen_water_types": seen,
        "notes": scorer.notes(),
        "files": {suffix: str(path) for suffix, path in files.items()},
        **summarise(scores, config.eval.metric, seen),
        "conditions": scores,
    }
    write_json(files["json"], report)
    write_csv(files["csv"], csv_rows(report))
    save_figure(plot_report(report), files["png"])
    return report
