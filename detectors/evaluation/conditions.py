"""Finds the images of each condition: clean, domains, attributes, water types and corruptions."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from detectors.config import WaterConfig
from detectors.data import open_dataset
from detectors.data.class_names import listed, spelt_as
from detectors.data.content import scattered, shared_files
from detectors.data.images import ELSEWHERE, ImageSet
from detectors.data.records import Dataset, Problem, Sample
from detectors.data.splits import beside, only_or_test_split
from detectors.evaluation.copies import StoredCopies
from detectors.evaluation.corruptions import LIBRARY, Corrupted
from detectors.evaluation.scope import Scope
from detectors.files.cache import Cache
from detectors.files.reading import file_within
from detectors.water.datasets import in_water, stored_types
from detectors.water.types import TYPES
from physaug_cuda.io import InputError

Domains = Mapping[str, list[Sample]]

_LARGEST_IMAGE_FILE = 1 << 34
_MOST_VALUES = 50  # of an attribute


def open_domains(
    scope: Scope, dataset: Dataset, split: str, trained: str, images: str | Path | None
) -> tuple[Dataset, Domains]:
    """The data set gains the domains' classes and problems. `trained` is a split that is none."""
    own, tested = beside(dataset, split, trained), {x.path: x for x in dataset.split(split)}
    classes, problems, domains = list(dataset.classes), list(dataset.problems), {}
    seen = [x.path for x in dataset.splits.get(trained, []) if trained != split]
    for name, source in () if "domains" in scope.skip else (scope.domains() or own).items():
        try:
            if source in dataset.splits or (source == name and not os.path.exists(source)):
                domains[name] = dataset.split(
                    source if source in dataset.splits else own.get(source, source)
                )
                continue
            other = open_dataset(source, images)
            samples = other.split(only_or_test_split(other, None))
            if images:
                _refuse_namesakes(samples, tested)
        except InputError as error:
            raise InputError(f"domain {name}: {error}") from None
        spelt = spelt_as(other.classes, classes)
        classes += [x for x in dict.fromkeys(spelt) if x not in classes]
        labels = np.array([classes.index(x) for x in spelt], np.int64)
        domains[name] = [replace(x, labels=labels[x.labels]) for x in samples]
        problems += [Problem(f"{kind}, in {name}", where) for kind, where in other.problems]
        for place, paths in ((trained, seen), ("the clean set", tested)):
            copies = shared_files([x.path for x in samples], paths)
            problems += [
                Problem(f"image of {name} that is also in {place}", str(x)) for x in copies
            ]
    return replace(dataset, classes=classes, problems=problems), domains


def _refuse_namesakes(samples: Sequence[Sample], tested: Mapping[Path, Sample]) -> None:
    """A domain may be a part of the clean set, but neither all of it nor labelled otherwise."""
    common = [x for x in samples if x.path in tested]
    if len(common) == len(tested) or any(
        not np.array_equal(x.boxes, tested[x.path].boxes) for x in common
    ):
        raise InputError(
            f"its labels lead to the clean set's images, such as {common[0].path}. "
            "Give --images a folder that holds the images of both."
        )


def gather(
    scope: Scope,
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    domains: Domains | None = None,
    stored: Path | None = None,
    cache: Cache | None = None,
) -> dict[str, ImageSet]:
    """All that `scope` asks for, as `clean`, `domain/night`, `water/8` or `corruption/fog/3`."""
    sets = {"clean": ImageSet(dataset.split(split))}
    sets |= {f"domain/{name}": ImageSet(samples) for name, samples in (domains or {}).items()}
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
        if not path.exists():
            raise InputError(f"cannot read {path}: it does not exist. {ELSEWHERE}.")
        file_within(path, _LARGEST_IMAGE_FILE)


def by_attribute(samples: Sequence[Sample], attributes: Iterable[str]) -> dict[str, list[int]]:
    """The positions of the samples with each value, as `by/timeofday=night`."""
    parts: dict[str, list[int]] = {}
    for attribute in attributes:
        places = defaultdict(list)
        for at, sample in enumerate(samples):
            places[sample.attributes.get(attribute, "(none)")].append(at)
        if not any(attribute in x.attributes for x in samples):
            known = listed(name for x in samples for name in x.attributes) or "none"
            raise InputError(f"no image has an attribute {attribute!r}. They have: {known}")
        if len(places) > _MOST_VALUES:
            raise InputError(
                f"{attribute} has {len(places):,} values. The limit is {_MOST_VALUES}."
            )
        parts |= {f"by/{attribute}={value}": places[value] for value in sorted(places)}
    return parts
