"""Brings the models' and the data's labels to one list of classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from detectors.data.class_names import check_renames, listed, renamed, spelt_as
from detectors.data.images import ImageSet
from detectors.data.records import Detections, Sample, count_boxes
from detectors.evaluation.conditions import by_attribute
from physaug_cuda.io import InputError


class Classes:
    """The data's, after the renames. Means are over those that every model knows."""

    def __init__(
        self, data: list[str], models: Mapping[str, list[str]], renames: Mapping[str, str]
    ) -> None:
        check_renames(renames, [*data, *(x for own in models.values() for x in own)])
        new = renamed(data, renames)
        truth = spelt_as(new, [x for x, y in zip(data, new, strict=True) if x == y])
        self.names = list(dict.fromkeys(truth))
        labels = {name: at for at, name in enumerate(self.names)}
        self._truth = np.array([labels[x] for x in truth], np.int64)
        self._own = {x: spelt_as(renamed(y, renames), self.names) for x, y in models.items()}
        self._found = {x: np.array([labels.get(z, -1) for z in y]) for x, y in self._own.items()}
        self.known = {x: np.isin(self.names, y) for x, y in self._own.items()}
        self.shared = np.all([*self.known.values()], 0)
        if not self.shared.any():
            theirs = "; ".join(f"{x}'s: {listed(y, 12)}" for x, y in self._own.items())
            raise InputError(
                f"the classes share no name. The data's: {listed(self.names, 30)}; {theirs}. "
                "Match them with --rename OLD=NEW."
            )

    def relabel(self, samples: Sequence[Sample]) -> list[Sample]:
        return [replace(x, labels=self._truth[x.labels]) for x in samples]

    def adapt(self, model: str, found: Detections, min_score: float | None) -> Detections:
        labels = self._found[model][found.labels]
        kept = (labels >= 0) & (found.scores >= (min_score or -np.inf))
        return Detections(found.boxes[kept], found.scores[kept], labels[kept])

    def labelled(self, samples: Sequence[Sample]) -> np.ndarray:
        """[classes]: whether these samples, as the data has them, hold a box to find."""
        counts = count_boxes(samples, len(self._truth))[0]
        return np.bincount(self._truth, counts, len(self.names)) > 0

    def notes(self, sets: Mapping[str, ImageSet], attributes: Iterable[str]) -> list[str]:
        """Says what is left out. It refuses a set of which nothing is left."""
        names, notes = np.array(self.names, object), []
        labelled = {x: self.labelled(y.samples) for x, y in sets.items() if "corruption/" not in x}
        clean = sets["clean"].samples
        for part, places in by_attribute(clean, attributes).items():
            labelled[part] = self.labelled([clean[at] for at in places])
        anywhere = np.any([*labelled.values()], 0)
        for condition, own in labelled.items():
            if condition in sets and own.any() and not (own & self.shared).any():
                raise InputError(
                    f"{condition} has boxes only of classes that a model does not know: "
                    f"{listed(names[own], 30)}. Match them with --rename OLD=NEW."
                )
            if absent := listed(names[anywhere & self.shared & ~own]):
                notes.append(f"{condition} has no boxes of {absent}: its mean is of the others.")
        for model, own_names in self._own.items():
            if unknown := listed(names[anywhere & ~self.known[model]]):
                notes.append(f"{model} does not know these, which no mean includes: {unknown}.")
            if unused := listed(x for x in own_names if x not in self.names):
                notes.append(f"The data does not have these classes of {model}: {unused}.")
        return notes
