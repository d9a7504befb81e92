"""What our runs were trained on decides the default test set, and shows a test that flatters."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from detectors.config import Config
from detectors.data import open_dataset
from detectors.data.content import shared_files
from detectors.data.images import ImageSet
from detectors.data.records import Dataset
from detectors.data.splits import hold_out, only_or_test_split
from physaug_cuda.io import InputError


class Origins:
    def __init__(self, runs: Mapping[str, Config]) -> None:
        self._runs, self._open = runs, cache(open_dataset)

    def test_set(
        self, given: Dataset | None, images: str | Path | None, split: str | None
    ) -> tuple[Dataset, str]:
        """On the first run's own data, wherever it lies, the split that it was validated on."""
        config = next(iter(self._runs.values()), Config())
        if not (given or config.data):
            raise InputError("give the labelled images to test on with --data")
        dataset = given or self._open(str(config.data), images)
        candidates = [x.path for x in dataset.splits.get(config.train.split, [])]
        trained = self._trained(config) if given and candidates else None
        if not given or (candidates and (trained is None or shared_files(candidates, trained))):
            dataset = hold_out(dataset, config.train) if candidates else dataset
            split = split or (config.eval.split if config.eval.split in dataset.splits else None)
        return dataset, only_or_test_split(dataset, split)

    def leaks(self, sets: Mapping[str, ImageSet]) -> list[str]:
        notes = []
        for run, config in self._runs.items():
            trained = self._trained(config) or []
            for name in (x for x in sets if x.startswith(("clean", "domain/"))):
                if count := len(shared_files([x.path for x in sets[name].samples], trained)):
                    notes.append(f"{run} was trained on {count:,} of the images of {name}.")
        return notes

    def _trained(self, config: Config) -> list[Path] | None:
        """None where its data is no longer at hand."""
        try:
            dataset = config.data and hold_out(self._open(config.data, config.images), config.train)
            return [x.path for x in dataset.split(config.train.split)] if dataset else None
        except InputError:
            return None
