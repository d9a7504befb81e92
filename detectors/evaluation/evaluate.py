"""Tests a trained detector under every condition asked for, and keeps each finished one."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detectors.config import WaterConfig
from detectors.config.loading import typed
from detectors.data import hold_out, open_dataset, test_split
from detectors.data.content import Cache, digest, samples_digest, scattered
from detectors.data.images import read_sample
from detectors.data.index import names_among
from detectors.data.records import Dataset, Detections, Reader, Sample
from detectors.evaluation.corruptions import LIBRARY, SLOW, Corrupted, StoredCopies, open_cache
from detectors.evaluation.metrics import Scores, score_detections
from detectors.evaluation.report import csv_rows, plot_report
from detectors.evaluation.scope import Report, Scope, summarise
from detectors.files.reading import file_within
from detectors.files.writing import write_csv, write_json
from detectors.inference.predictor import ImageSet, Predictor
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


class Condition(NamedTuple):
    name: str  # `clean`, `domain/night_rainy`, `water/8` or `corruption/fog/3`
    samples: Sequence[Sample]
    read: Reader
    digest: str  # changes with the boxes, and with the pixels that `read` gives


def gather(
    scope: Scope,
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    stored: Path | None = None,
    cache: Cache | None = None,
) -> Iterator[Condition]:
    """All that `scope` asks for, with every file found."""

    def condition(
        name: str, images: list[Sample], read: Reader = read_sample, recipe: str = ""
    ) -> Condition:
        images = scattered(images, scope.limit)
        for sample in images:
            file_within(sample.path, _LARGEST_IMAGE_FILE)
        return Condition(name, images, read, digest(samples_digest(images), recipe))

    yield (clean := condition("clean", dataset.split(split)))
    for domain in () if "domains" in scope.skip else dataset.domains:
        yield condition(f"domain/{domain}", dataset.split(domain))
    types = stored_types(dataset, split, water) or (TYPES if scope.water or water.train else ())
    for number in () if "water" in scope.skip else types:
        yield condition(f"water/{number}", *in_water(dataset, split, water, number))
    copies = stored and StoredCopies(stored, split, clean.samples)
    for corruption, severity in scope.pairs():
        name = f"corruption/{corruption}/{severity}"
        if copies:
            yield condition(name, copies.under(corruption, severity))
        else:
            read = Corrupted(corruption, severity, cache)
            yield Condition(name, clean.samples, read, digest(clean.digest, LIBRARY))


class Scorer:
    def __init__(
        self, predictor: Predictor, classes: Sequence[str], min_score: float | None, folder: Path
    ) -> None:
        self._known = names_among(predictor.classes, classes)
        if not set(classes) & set(self._known):
            raise InputError(
                f"the run's classes ({', '.join(predictor.classes)}) and the data's "
                f"({', '.join(classes)}) share no name"
            )
        self._predictor, self._classes = predictor, list(classes)
        self._min_score, self._folder = min_score, folder
        labels = {name: label for label, name in enumerate(classes)}
        self._labels = np.array([labels.get(name, -1) for name in self._known])

    def key(self, condition: Condition) -> str:
        """Changes with anything that could change the condition's scores."""
        detector = (self._predictor.fingerprint, self._classes, self._min_score)
        return digest(_REVISION, detector, condition.name, condition.digest)

    def score(self, conditions: Sequence[Condition]) -> dict[str, Scores]:
        scores = {x.name: self._kept(x) for x in conditions}
        new = {at: x for at, x in enumerate(conditions, 1) if not scores[x.name]}
        sets = [
            ImageSet(x.samples, x.read, f"{at}/{len(conditions)} {x.name}") for at, x in new.items()
        ]
        for condition, found in zip(new.values(), self._predictor.detect_sets(sets), strict=True):
            own = score_detections(condition.samples, list(map(self._adapt, found)), self._classes)
            scores[condition.name] = {"images": len(condition.samples), **own}
            write_json(self._path(condition), scores[condition.name], indent=None)
        return scores

    def notes(self) -> list[str]:
        """What a reader must know to compare these scores with others."""
        unknown = ", ".join(x for x in self._classes if x not in self._known)
        return [f"The run was not trained on {unknown}: these count as missed."] if unknown else []

    def _path(self, condition: Condition) -> Path:
        return self._folder / f"{self.key(condition)}.json"

    def _kept(self, condition: Condition) -> Scores:
        with suppress(OSError, ValueError):  # absent or damaged
            return json.loads(self._path(condition).read_bytes())
        return {}

    def _adapt(self, found: Detections) -> Detections:
        labels = self._labels[found.labels]
        kept = (labels >= 0) & (found.scores >= (self._min_score or 0))
        return Detections(found.boxes[kept], found.scores[kept], labels[kept])
