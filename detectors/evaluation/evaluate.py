"""Tests a trained detector under every condition asked for, and keeps each finished one."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from detectors.config import WaterConfig
from detectors.config.loading import typed
from detectors.data import open_dataset
from detectors.data.content import digest, samples_digest, scattered
from detectors.data.images import ImageSet
from detectors.data.index import names_among
from detectors.data.records import Dataset, Detections, Sample
from detectors.data.splits import hold_out, test_split
from detectors.evaluation.copies import StoredCopies
from detectors.evaluation.corruptions import LIBRARY, SLOW, Corrupted, open_cache
from detectors.evaluation.metrics import Scores, score_detections
from detectors.evaluation.report import csv_rows, plot_report
from detectors.evaluation.scope import Report, Scope, summarise
from detectors.files.cache import Cache
from detectors.files.reading import file_within
from detectors.files.writing import write_csv, write_json
from detectors.inference.predictor import Predictor
from detectors.report.figures import save_figure
from detectors.water.datasets import in_water, stored_types
from detectors.water.types import TYPES
from physaug_cuda.io import InputError, require_writable

FORMAT_VERSION = 1

_LARGEST_IMAGE_FILE = 1 << 34

_REVISION = 1  # raise it when the same inputs would be scored differently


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
    if isinstance(run, str | Path):
        run = Predictor.load(run, checkpoint, device, workers)
    config = run.config
    scope.check(config.eval)
    if data is None:
        data, split = str(config.data), split or config.eval.split
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    if config.train.holdout and config.train.split in dataset.splits:
        dataset, split = hold_out(dataset, config.train), split or config.eval.split
    split = test_split(dataset, split)
    out = Path(out) if out else run.path.parent / "evaluation"
    dataset.tell_problems()
    known = _known_classes(run, dataset.classes)

    stored = Path(stored) if stored else None
    is_slow = not stored and any(name in SLOW for name, _ in scope.pairs())
    kept = open_cache(cache) if is_slow else None
    sets = gather(scope, dataset, split, config.water, stored, kept)
    require_writable(out)

    scores, basis = score_sets(run, sets, dataset.classes, scope.min_score, out)
    seen = config.water.seen_types
    unknown = ", ".join(name for name in dataset.classes if name not in known)
    notes = [f"The run was not trained on {unknown}: these count as missed."] if unknown else []
    # Named for all that went into it, so that no other evaluation takes its place.
    stem = f"{run.path.stem}-{digest(split, seen, basis)[:8]}"
    files = {suffix: out / f"{stem}.{suffix}" for suffix in ("json", "csv", "png")}
    report = {
        "format_version": FORMAT_VERSION,
        "run": str(run.path.parent),
        "checkpoint": run.path.name,
        "fingerprint": run.fingerprint,
        "data": str(dataset.root),
        "split": split,
        "metric": config.eval.metric,
        "min_score": max(config.eval.min_score, scope.min_score or 0),
        "stored_corruptions": stored and str(stored),
        "cache": kept and str(kept.folder),
        "seen_water_types": seen,
        "notes": scope.notes() + notes,
        "problems": dataset.problem_summary(),
        "files": {suffix: str(path) for suffix, path in files.items()},
        **summarise(scores, config.eval.metric, seen),
        "conditions": scores,
    }
    write_json(files["json"], report)
    write_csv(files["csv"], csv_rows(report))
    save_figure(plot_report(report), files["png"])
    return report


def gather(
    scope: Scope,
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    stored: Path | None = None,
    cache: Cache | None = None,
) -> dict[str, ImageSet]:
    """All that `scope` asks for, as `clean`, `domain/night`, `water/8` or `corruption/fog/3`."""
    sets = {"clean": ImageSet(dataset.split(split))}
    for domain in () if "domains" in scope.skip else dataset.domains:
        sets[f"domain/{domain}"] = ImageSet(dataset.split(domain))
    types = stored_types(dataset, split, water) or (TYPES if scope.water or water.train else ())
    for number in () if "water" in scope.skip else types:
        sets[f"water/{number}"] = in_water(dataset, split, water, number)
    sets = {name: x._replace(samples=scattered(x.samples, scope.limit)) for name, x in sets.items()}
    _require_files(sample for x in sets.values() for sample in x.samples)

    clean = sets["clean"].samples
    copies = stored and StoredCopies(stored, split, clean)
    for name, severity in scope.pairs():
        key = f"corruption/{name}/{severity}"
        if copies:
            sets[key] = ImageSet(copies.under(name, severity))
            _require_files(sets[key].samples)
        else:
            sets[key] = ImageSet(clean, Corrupted(name, severity, cache), LIBRARY)
    return sets


def _require_files(samples: Iterable[Sample]) -> None:
    for path in dict.fromkeys(sample.path for sample in samples):
        file_within(path, _LARGEST_IMAGE_FILE)


def _known_classes(run: Predictor, classes: list[str]) -> list[str]:
    """The run's, under the data's names."""
    known = names_among(run.classes, classes)
    if not set(classes) & set(known):
        raise InputError(
            f"the run's classes ({', '.join(run.classes)}) and the data's "
            f"({', '.join(classes)}) share no name"
        )
    return known


def score_sets(
    run: Predictor, sets: dict[str, ImageSet], classes: list[str], cut: float | None, out: Path
) -> tuple[dict[str, Scores], str]:
    """Keeps each set's scores in `out`. The digest changes with all that could change them."""
    known, indices = _known_classes(run, classes), {x: at for at, x in enumerate(classes)}
    to_label = np.array([indices.get(name, -1) for name in known])

    def adapt(found: Detections) -> Detections:
        labels = to_label[found.labels]
        kept = (labels >= 0) & (found.scores >= (cut or 0))
        return Detections(found.boxes[kept], found.scores[kept], labels[kept])

    detector = _REVISION, run.fingerprint, classes, cut
    identify = lru_cache(samples_digest)  # most conditions are of the same samples
    scores, paths = {name: Scores() for name in sets}, {}
    for name, (samples, _, recipe) in sets.items():
        key = digest(detector, name, identify(tuple(samples)), recipe)
        paths[name] = out / "conditions" / f"{key}.json"
        with suppress(OSError, ValueError):  # absent or damaged
            scores[name] = json.loads(paths[name].read_bytes())
    new = {f"{at}/{len(sets)} {x}": x for at, x in enumerate(sets, 1) if not scores[x]}
    detected = run.detect_sets({title: sets[name] for title, name in new.items()})
    for name, found in zip(new.values(), detected, strict=True):
        own = score_detections(sets[name].samples, list(map(adapt, found)), classes)
        scores[name] = {"images": len(found), **own}
        write_json(paths[name], scores[name], indent=None)
    return scores, digest([path.stem for path in paths.values()])
