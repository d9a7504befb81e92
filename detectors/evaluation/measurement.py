"""Scores models under each condition. Only scores and a few pictures outlive a condition."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from detectors.data.images import ImageSet
from detectors.data.records import Detections
from detectors.evaluation.bootstrap import (
    FEWEST_IMAGES,
    Resamples,
    draw_counts,
    mean_of_known,
    mean_of_scored,
)
from detectors.evaluation.classes import Classes
from detectors.evaluation.conditions import by_attribute
from detectors.evaluation.kept import detections_of
from detectors.evaluation.matching import Matches, match
from detectors.evaluation.metrics import (
    METRICS,
    Scores,
    average_precision,
    mean_scores,
    score_matches,
)
from detectors.evaluation.mistakes import best_threshold, worst_images
from detectors.evaluation.scope import Scope, groups
from detectors.inference.loading import AnyModel
from detectors.report.page import Gallery

Found = Mapping[str, list[Detections]]  # by model


class Measurement:
    """`scores` and `resamples` go by model and then by condition."""

    def __init__(self, classes: Classes, scope: Scope, metric: str, pictures: int) -> None:
        self._classes, self._scope, self._metric, self._pictures = classes, scope, metric, pictures
        self.scores = {model: dict[str, Scores]() for model in classes.known}
        self._resamples = {model: dict[str, Resamples]() for model in classes.known}
        self._thresholds: dict[str, float] = {}
        self.galleries: dict[str, Gallery] = {}
        self.columns = ["", *classes.names]  # of resamples, where the first is the mean

    def run(self, models: Mapping[str, AnyModel], sets: Mapping[str, ImageSet], out: Path) -> None:
        with ExitStack() as stack:
            streams = {
                name: stack.enter_context(closing(detections_of(x, sets, out / "detections")))
                for name, x in models.items()
            }
            for name, images in sets.items():
                adapt, cut = self._classes.adapt, self._scope.min_score
                self._add_set(
                    name,
                    images,
                    {x: [adapt(x, z, cut) for z in next(y)] for x, y in streams.items()},
                )

    def resamples(self, model: str, seen_water: list[int]) -> dict[str, Resamples]:
        """Of the conditions and of their means."""
        table = dict(self._resamples[model])
        for name, members in groups(table, seen_water).items():
            table[name] = mean_of_scored([table[x] for x in members])
        return table

    def _add_set(self, name: str, images: ImageSet, found: Found) -> None:
        # Where a class is not labelled, finding one is no false alarm.
        counted = self._classes.shared & self._classes.labelled(images.samples)
        images = images._replace(samples=self._classes.relabel(images.samples))
        self._add(name, images, found, counted)
        attributes = self._scope.by if name == "clean" else ()
        for part, places in by_attribute(images.samples, attributes).items():
            own = images._replace(samples=[images.samples[at] for at in places])
            self._add(part, own, {x: [y[at] for at in places] for x, y in found.items()}, counted)

    def _add(self, name: str, images: ImageSet, found: Found, counted: np.ndarray) -> None:
        counts = draw_counts(images.samples)
        results = {model: (own, match(images.samples, own)) for model, own in found.items()}
        for model, (_, matches) in results.items():
            self._score(model, name, matches, counts)
            if name == "clean":  # in good conditions, as it is chosen before a model is deployed
                self._thresholds[model] = best_threshold(matches, counted)
        if not name.startswith("corruption/") or name.endswith(f"/{max(self._scope.severities)}"):
            shown = self._thresholds, counted, self._classes.names, self._pictures
            self.galleries[name] = worst_images(images, results, *shown)

    def _score(self, model: str, name: str, matches: Matches, counts: np.ndarray) -> None:
        names, known, shared = self._classes.names, self._classes.known[model], self._classes.shared
        rows = score_matches(matches, len(counts), names)["per_class"]
        rows |= {x: dict.fromkeys(METRICS) for x, y in zip(names, known, strict=True) if not y}
        means = mean_scores([rows[x] for x, y in zip(names, shared, strict=True) if y])
        self.scores[model][name] = {"images": len(counts), **means, "per_class": rows}
        table = average_precision(matches, len(names), self._metric, counts)
        table[~known] = np.nan
        self._resamples[model][name] = table = np.vstack([mean_of_known(table[shared]), table])
        images, labels = (x[matches.wanted[:, 0]] for x in (matches.box_images, matches.box_labels))
        having = [images[shared[labels]], *(images[labels == x] for x in range(len(names)))]
        table[[len(np.unique(x)) < FEWEST_IMAGES for x in having], 1:] = np.nan
