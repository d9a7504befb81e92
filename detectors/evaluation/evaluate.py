"""Tests a trained detector under every condition asked for, and keeps each finished one."""

from pathlib import Path
from typing import Any

from detectors.config.loading import typed
from detectors.data import open_dataset
from detectors.data.content import digest
from detectors.data.records import Dataset
from detectors.data.splits import hold_out, test_split
from detectors.evaluation.conditions import gather
from detectors.evaluation.corruptions import SLOW, open_cache
from detectors.evaluation.plots import plot_report
from detectors.evaluation.scope import Scope
from detectors.evaluation.scorer import Scorer
from detectors.evaluation.summary import Report, summarise
from detectors.evaluation.tables import csv_rows
from detectors.files.writing import write_csv, write_json
from detectors.inference.predictor import Predictor
from detectors.report.figures import save_figure
from physaug_cuda.io import require_writable

FORMAT_VERSION = 1


def evaluate(
    run: str | Path | Predictor,
    *,
    checkpoint: str = "last",
    data: str | Path | Dataset | None = None,
    split: str | None = None,
    stored: str | Path | None = None,
    cache: str | Path | None = "auto",
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    **conditions: Any,
) -> Report:
    """Returns the report, and writes it as JSON, CSV and a plot.

    The arguments are the options of `physaug-detect evaluate`, and `conditions` those of `Scope`.
    All are checked, and every file is found, before the first image is detected.
    """
    scope = typed(Scope, conditions)
    scope.corruptions = scope.corruptions or ("all" if stored else [])
    predictor = (
        Predictor.load(run, checkpoint, device, workers) if isinstance(run, str | Path) else run
    )
    config = predictor.config
    scope.check(config.eval)
    if data is None:
        data, split = str(config.data), split or config.eval.split
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    if config.train.holdout and config.train.split in dataset.splits:
        dataset, split = hold_out(dataset, config.train), split or config.eval.split
    split = test_split(dataset, split)
    out = Path(out) if out else predictor.path.parent / "evaluation"
    dataset.tell_problems()
    scorer = Scorer(predictor, dataset.classes, scope.min_score, out / "conditions")

    stored = Path(stored) if stored else None
    is_slow = not stored and any(name in SLOW for name, _ in scope.pairs())
    kept = open_cache(cache) if is_slow else None
    tested = list(gather(scope, dataset, split, config.water, stored, kept))
    require_writable(out)

    scores, seen = scorer.score(tested), config.water.seen_types
    # Named for all that went into it, so that no other evaluation takes its place.
    stem = f"{predictor.path.stem}-{digest(split, seen, *map(scorer.key, tested))[:8]}"
    files = {suffix: out / f"{stem}.{suffix}" for suffix in ("json", "csv", "png")}
    report = {
        "format_version": FORMAT_VERSION,
        "run": str(predictor.path.parent),
        "checkpoint": predictor.path.name,
        "fingerprint": predictor.fingerprint,
        "data": str(dataset.root),
        "split": split,
        "metric": config.eval.metric,
        "min_score": max(config.eval.min_score, scope.min_score or 0),
        "stored_corruptions": stored and str(stored),
        "cache": kept and str(kept.folder),
        "seen_water_types": seen,
        "notes": scope.notes() + scorer.notes(),
        "problems": dataset.problem_summary(),
        "files": {suffix: str(path) for suffix, path in files.items()},
        **summarise(scores, config.eval.metric, seen),
        "conditions": scores,
    }
    write_json(files["json"], report)
    write_csv(files["csv"], csv_rows(report))
    save_figure(plot_report(report), files["png"])
    return report
