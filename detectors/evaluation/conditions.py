"""The conditions that a detector is tested under: which images, and how they are read."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detectors.config.schema import WaterConfig
from detectors.data.images import read_sample
from detectors.data.records import Dataset, Reader, Sample
from detectors.data.splits import scattered
from detectors.evaluation.corruptions import LIBRARY, Corrupted
from detectors.evaluation.scope import Scope
from detectors.evaluation.stored import Stored
from detectors.water import TYPES, as_read, water_reader
from detectors.water.readers import reads_folders
from detectors.water.types import type_split
from physaug_cuda.io import InputError


class Condition(NamedTuple):
    name: str  # `clean`, `domain/night_rainy`, `water/8` or `corruption/fog/3`
    samples: Sequence[Sample]
    read: Reader
    digest: str  # changes with the boxes, and with the pixels that `read` gives


def digest(*values: object) -> str:
    """Of plain data and dataclasses, whose `repr` tells all."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def gather(
    scope: Scope,
    dataset: Dataset,
    split: str,
    water: WaterConfig,
    stored: Path | None = None,
    cache: Path | None = None,
) -> list[Condition]:
    """All that `scope` asks for, with every file found."""
    clean = originals("clean", dataset.split(split), scope.limit)
    conditions = [clean]
    if "domains" not in scope.skip:
        for domain in dataset.domains:
            conditions.append(originals(f"domain/{domain}", dataset.split(domain), scope.limit))
    has_water = water.train or stored_water_types(dataset, split, water)
    if (scope.water or has_water) and "water" not in scope.skip:
        conditions += in_water(clean, dataset, split, water)
    return [*conditions, *corrupted(clean, split, scope.pairs(), stored, cache)]


def originals(name: str, samples: Sequence[Sample], limit: int | None) -> Condition:
    samples = scattered(samples, limit, "limit")
    return Condition(name, samples, read_sample, _samples_digest(samples))


def stored_water_types(dataset: Dataset, split: str, config: WaterConfig) -> list[int]:
    """The types that would be read from the data set's own folders."""
    found = [number for number in TYPES if dataset.splits.get(type_split(split, number))]
    return found if reads_folders(dataset, config) else []


def in_water(
    clean: Condition, dataset: Dataset, split: str, config: WaterConfig
) -> Iterator[Condition]:
    for number in stored_water_types(dataset, split, config) or TYPES:
        read = water_reader(dataset, split, config, number)
        samples = [as_read(read, sample) for sample in clean.samples]
        # One image shows a change of the engine, its style photos or its weights.
        probe = hashlib.sha256(read(clean.samples[0]).tobytes()).hexdigest()
        yield Condition(f"water/{number}", samples, read, digest(_samples_digest(samples), probe))


def corrupted(
    clean: Condition,
    split: str,
    pairs: Iterable[tuple[str, int]],
    stored: Path | None,
    cache: Path | None,
) -> Iterator[Condition]:
    for name, severity in pairs:
        read: Reader
        if stored:
            read = copies = Stored(stored, name, severity)
            source = _files_digest(copies.files(split, clean.samples))
        else:
            read, source = Corrupted(name, severity, cache), LIBRARY
        key = digest(clean.digest, source)
        yield Condition(f"corruption/{name}/{severity}", clean.samples, read, key)


def _samples_digest(samples: Sequence[Sample]) -> str:
    files = _files_digest(sample.path for sample in samples)
    return digest(files, *map(_labels_digest, samples))


def _labels_digest(sample: Sample) -> str:
    columns = (sample.boxes, sample.labels, sample.difficult, sample.crowd, sample.areas)
    fields = (sample.name, sample.size, sample.image_id, sample.as_stored)
    return digest(*fields, *(column.tolist() for column in columns))


def _files_digest(paths: Iterable[Path]) -> str:
    """By size and time, as build tools do: stored corruptions can be a hundred gigabytes."""
    try:
        return digest([(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, paths)])
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
