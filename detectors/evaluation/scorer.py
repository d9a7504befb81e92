"""Scores one detector under many conditions, and keeps each result for the next call."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from detectors.data.content import digest
from detectors.data.index import names_among
from detectors.data.records import Detections
from detectors.evaluation.conditions import Condition
from detectors.evaluation.metrics import Scores, score_detections
from detectors.files.writing import write_json
from detectors.inference.predictor import ImageSet, Predictor
from physaug_cuda.io import InputError

_REVISION = 1  # raise it when the same inputs would be scored differently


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
