"""Identifies images and labels by what they hold, for every cache, resume and leak check."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from detectors.data.records import Sample
from detectors.files.cache import Cache, user_cache
from detectors.files.text import MIB, file_within
from physaug_cuda.io import in_threads, progress

_LARGEST_FILE = 1 << 40
_MEMORY_BYTES = 256 * MIB  # about a million files
_SETTLED_SECONDS = 2  # a file system's clock may be too coarse to show a change within this


def digest(*values: object) -> str:
    """Of plain data and dataclasses, whose `repr` tells all."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def file_digests(paths: Iterable[Path]) -> list[str]:
    """Of each file's bytes. A file is read again only once it has changed."""
    paths, settled = list(paths), time.time() - _SETTLED_SECONDS
    states = [file_within(path, _LARGEST_FILE).stat() for path in paths]
    # No program can set ctime, so this also notices a copy that keeps the old size and date.
    keys = [
        ascii((os.path.abspath(path), x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns))
        for path, x in zip(paths, states, strict=True)
    ]
    memory = Cache(user_cache("digests"), _MEMORY_BYTES)
    found = memory.get(keys) if keys else []
    new = [at for at, known in enumerate(found) if known is None]
    read = in_threads(_read_digest, [paths[at] for at in new])
    for at, value in zip(new, progress(read, "Identifying images", len(new)), strict=True):
        found[at] = value
    if lasting := {keys[at]: found[at] for at in new if states[at].st_ctime < settled}:
        memory.put(lasting)
    return found


def samples_digest(samples: Sequence[Sample]) -> str:
    """Of the images' names, bytes and labels, wherever the files lie."""
    return digest(file_digests(x.path for x in samples), *map(_labels_digest, samples))


def shared_files(paths: Collection[Path], others: Collection[Path]) -> list[Path]:
    """Those of `paths` that have the bytes of one of `others`. Few files are read whole."""
    for trait in (os.path.getsize, _middle):
        ours, theirs = _traits(trait, paths), _traits(trait, others)
        common = {*ours.values()} & {*theirs.values()}
        paths, others = ([x for x in side if side[x] in common] for side in (ours, theirs))
    known = set(file_digests(others))
    return [x for x, own in zip(paths, file_digests(paths), strict=True) if own in known]


def _traits(trait: Callable[[Path], Hashable], paths: Iterable[Path]) -> dict[Path, Hashable]:
    found = {}
    for path in paths:
        with suppress(OSError):  # a missing image is reported as such
            found[path] = trait(path)
    return found


def _middle(path: Path) -> int:
    """Uncompressed images all have one size."""
    with path.open("rb") as file:
        file.seek(file.seek(0, os.SEEK_END) // 2)
        return hash((file.tell(), file.read(4096)))


def _read_digest(path: Path) -> str:
    state = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(MIB):
            state.update(block)
    return state.hexdigest()[:32]


def _labels_digest(x: Sample) -> str:
    # Rounded, so that another machine's last bits do not make other labels.
    columns = (x.boxes.round(2), x.labels, x.difficult, x.crowd, x.areas.round(1))
    return digest(x.name, x.size, x.image_id, x.as_stored, x.depth, [y.tolist() for y in columns])
