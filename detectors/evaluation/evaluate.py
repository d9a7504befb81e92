"""Tests detectors under every condition asked for, compares them, and writes their reports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detectors.config import Config, EvalConfig
from detectors.config.loading import typed
from detectors.data import open_dataset
from detectors.data.content import digest
from detectors.data.records import Dataset
from detectors.evaluation.bootstrap import estimates
from detectors.evaluation.classes import Classes
from detectors.evaluation.conditions import gather, open_domains
from detectors.evaluation.corruptions import SLOW, open_cache
from detectors.evaluation.measurement import Measurement
from detectors.evaluation.metrics import METRICS
from detectors.evaluation.origins import Origins
from detectors.evaluation.report import write_reports
from detectors.evaluation.scope import Report, Scope, summarise
from detectors.inference.loading import AnyModel, load_models, results_folder
from detectors.inference.predictor import Predictor
from physaug_cuda.io import InputError, require_writable

FORMAT_VERSION = 1

_PICTURES = 4  # for each condition
# What stands for the config of a model that we did not train.
_FOREIGN = Config(eval=EvalConfig(metric="ap50", min_score=0))
_NOTHING_FOUND = (
    "{} matched no box at all. Its boxes must be x0, y0, x1, y1 in the image's own pixels."
)


def evaluate(
    run: Any,
    *,
    classes: Sequence[str] | Mapping[int, str] | None = None,
    checkpoint: str = "last",
    data: str | Path | Dataset | None = None,
    images: str | Path | None = None,
    split: str | None = None,
    metric: str | None = None,
    stored: str | Path | None = None,
    cache: str | Path | None = "auto",
    out: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    **conditions: Any,
) -> Any:
    """Returns the report, and writes it as a page, JSON, CSV and a plot.

    `run` is a model or its name, or a function with its `classes`. A list of those gives a list of
    reports, each compared with the first. The other arguments are the options of
    `physaug-detect evaluate`, and `conditions` those of `Scope`. All are checked, and every file
    is found, before the first image is detected.
    """
    scope = typed(Scope, {x: _as_list(y) for x, y in conditions.items()})
    scope.corruptions = scope.corruptions or ("all" if stored else [])
    scope.check(_FOREIGN.eval)
    if metric not in (None, *METRICS):
        raise InputError(f"there is no metric {metric!r}. Choose from: {', '.join(METRICS)}")
    if not (sources := run if isinstance(run, list | tuple) else [run]):
        raise InputError("the list of models is empty")
    # A misspelt path should not wait for a download.
    opened = data if data is None or isinstance(data, Dataset) else open_dataset(data, images)
    models = load_models(sources, classes, checkpoint=checkpoint, device=device, workers=workers)
    runs = {name: x.config for name, x in models.items() if isinstance(x, Predictor)}
    for own in runs.values():
        scope.check(own.eval)
    config = next(iter(runs.values()), _FOREIGN)
    metric, images = metric or config.eval.metric, images or (None if opened else config.images)
    origins = Origins(runs)
    dataset, split = origins.test_set(opened, images, split)
    dataset, domains = open_domains(scope, dataset, split, config.train.split, images)
    dataset.tell_problems()
    matched = Classes(dataset.classes, {x: y.classes for x, y in models.items()}, scope.renames())

    stored = Path(stored) if stored else None
    is_slow = not stored and any(name in SLOW for name, _ in scope.pairs())
    kept = open_cache(cache) if is_slow else None
    water = next((x.water for x in runs.values() if x.water.train), config.water)
    sets = gather(scope, dataset, split, water, domains, stored, kept)
    notes = scope.notes() + matched.notes(sets, scope.by) + origins.leaks(sets)
    require_writable(out := Path(out or results_folder([*models.values()], "evaluation")))

    found = Measurement(matched, scope, metric, _PICTURES)
    found.run(models, sets, out)
    notes += [_NOTHING_FOUND.format(x) for x, y in found.scores.items() if y["clean"]["ap50"] == 0]
    common: Report = {
        "format_version": FORMAT_VERSION,
        "data": str(dataset.root),
        "split": split,
        "only_split": len(dataset.splits) == 1,
        "metric": metric,
        "stored_corruptions": stored and str(stored),
        "cache": kept and str(kept.folder),
        "notes": notes,
        "problems": dataset.problem_summary(),
    }
    reports = [common | _own_part(x, y, found, scope, metric) for x, y in models.items()]
    # Named for all that they say, so that no other evaluation takes their place.
    basis = digest(reports)
    for report in reports:
        stem = f"{Path(report['checkpoint'] or 'model').stem}-{digest(basis, report['model'])[:8]}"
        report["files"] = {x: str(out / f"{stem}.{x}") for x in ("json", "csv", "png", "html")}
        report["files"]["html"] = reports[0]["files"]["html"]
    write_reports(reports, found.galleries)
    return reports if sources is run else reports[0]


def _as_list(value: Any) -> Any:
    return np.asarray(value).tolist() if isinstance(value, range | np.ndarray) else value


def _own_part(name: str, model: AnyModel, found: Measurement, scope: Scope, metric: str) -> Report:
    run = model if isinstance(model, Predictor) else None
    config, first = run.config if run else _FOREIGN, next(iter(found.scores))
    seen = config.water.seen_types
    own, baseline = (found.resamples(x, seen) for x in (name, first))
    gains = {} if name == first else {x: own[x] - baseline[x] for x in own}
    return {
        "model": name,
        "run": run and str(run.path.parent),
        "checkpoint": run and run.path.name,
        "fingerprint": model.fingerprint,
        "min_score": max(config.eval.min_score, scope.min_score or 0),
        "seen_water_types": seen,
        **summarise(found.scores[name], metric, seen),
        "conditions": found.scores[name],
        "intervals": estimates(own, found.columns),
        "baseline": None if name == first else first,
        "differences": estimates(gains, found.columns),
    }
