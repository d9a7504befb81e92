"""What a study's cells are tested on."""

from pathlib import Path
from typing import NamedTuple

from detectors.config import Config
from detectors.data import content, urpc
from detectors.data.images import ImageSet
from detectors.data.records import Dataset, Sample
from detectors.evaluation.classes import Classes
from detectors.evaluation.conditions import Domains, by_attribute, gather, open_domains
from detectors.evaluation.scope import Scope
from detectors.files.writing import read_claim
from detectors.study.results import Data

MODEL = "The detector"


class Tests(NamedTuple):
    config: Config
    dataset: Dataset  # with the domains' classes and problems
    domains: Domains
    classes: Classes
    trained_classes: list[str]

    @staticmethod
    def open(scope: Scope, config: Config, dataset: Dataset) -> "Tests":
        """`config` is resolved."""
        splits = str(config.eval.split), config.train.split
        whole, domains = open_domains(scope, dataset, *splits, config.images)
        classes = Classes(whole.classes, {MODEL: dataset.classes}, scope.renames())
        return Tests(config, whole, domains, classes, dataset.classes)

    def sets(self, scope: Scope, stored: Path | None = None) -> dict[str, ImageSet]:
        split, water = str(self.config.eval.split), self.config.water
        return gather(scope, self.dataset, split, water, self.domains, stored)

    def describe(self, scope: Scope, stored: Path | None) -> Data:
        split, used = str(self.config.eval.split), self.used_samples()
        domains = {x: content.samples_digest(y) for x, y in sorted(self.domains.items())}
        parts = by_attribute(self.dataset.split(split), sorted(scope.by))
        domains |= {name: content.digest(places) for name, places in parts.items()}
        return Data(
            split,
            len(self.dataset.split(split)),
            content.outline(self.trained_classes, used)[:32],
            bool(stored and "imagecorruptions" not in read_claim(stored)),
            content.digest(self.trained_classes, content.samples_digest(used)),
            content.digest(domains, self.dataset.classes),
        )

    def used_samples(self) -> list[Sample]:
        own = self.config.train.split, str(self.config.eval.split)
        names = [*own, *self.dataset.domains, *sorted(urpc.TYPES)]
        return [sample for name in names for sample in self.dataset.splits.get(name, [])]
