"""The conditions that a detector is tested under: which images, and how they are read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detectors.config import WaterConfig
from detectors.data.content import digest, samples_digest
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Reader, Sample
from detectors.data.splits import scattered
from detectors.evaluation.corruptions import LIBRARY, Corrupted
from detectors.evaluation.scope import Scope
from detectors.evaluation.stored import StoredCopies
from detectors.files.cache import Cache
from detectors.files.reading import file_within
from detectors.water.readers import in_water, stored_types
from detectors.water.types import TYPES

_LARGEST_IMAGE_FILE = 1 << 34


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
