"""Identifies images and labels by what they hold, for every cache, resume and leak check."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from detectors.data.records import Sample
from detectors.files.cache import Cache, user_cache
from detectors.files.reading import MIB
from physaug_cuda.io import InputError, format_named_by, in_threads, progress, tell

_MEMORY_BYTES = 256 * MIB  # about a million files
_SETTLED_SECONDS = 2  # a file system's clock may be too coarse to show a change within this


def digest(*values: object) -> str:
    """Of plain data and dataclasses, whose `repr` tells all."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def file_digests(paths: Iterable[Path]) -> list[str]:
    """Of each file's bytes, or empty if it is missing. One is read again only once it changes."""
    paths, settled = list(paths), time.time() - _SETTLED_SECONDS
    states = {path: path.stat() for path in paths if os.path.isfile(path)}
    # No program can set ctime, so this also notices a copy that keeps the old size and date.
    keys = {
        path: ascii((os.path.abspath(path), x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns))
        for path, x in states.items()
    }
    memory = Cache(user_cache("digests"), _MEMORY_BYTES)
    found = dict(zip(keys, memory.get(list(keys.values())), strict=True))
    new = [path for path in found if found[path] is None]
    read = progress(in_threads(_read_digest, new), "Identifying images", len(new))
    found.update(zip(new, read, strict=True))
    memory.put({keys[path]: found[path] for path in new if states[path].st_ctime < settled})
    return [found.get(path, "") for path in paths]


def image_digests(samples: Sequence[Sample]) -> list[str]:
    """Of each image's name, its bytes and how they are read, wherever the file lies."""
    files = file_digests(sample.path for sample in samples)
    pairs = zip(samples, files, strict=True)
    return [digest(x.name, x.as_stored, x.depth, own) for x, own in pairs]


def samples_digest(samples: Sequence[Sample]) -> str:
    """Of the images and their labels."""
    return digest(image_digests(samples), *map(_labels_digest, samples))


def outline(classes: list[str], samples: Iterable[Sample]) -> str:
    """All that format 1 keeps of a data set: names, sizes in pixels and in bytes, and labels."""
    state = hashlib.sha256(repr(classes).encode())
    for x in samples:
        labels = x.boxes.round(2), x.labels, x.difficult, x.crowd
        length = x.path.is_file() and x.path.stat().st_size
        state.update(repr((x.name, x.size, length, [y.tolist() for y in labels])).encode())
    return state.hexdigest()


def accept_outline(stored: Path, samples: Iterable[Sample], advice: str, since: float = 0) -> None:
    """For a stored outline that fits. Files that are unchanged `since` that time need no proof."""
    for path in (sample.path for sample in samples):
        # Only the length of a compressed file changes with its pixels.
        if format_named_by(path) in ("BMP", "PPM", "TIFF") and path.stat().st_ctime > since:
            raise InputError(f"{stored} is too old to tell whether {path} is its image. {advice}")
    tell(f"{stored} keeps no digest of its images. Their names, lengths and labels are the same.")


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
    columns = (x.boxes.round(6), x.labels, x.difficult, x.crowd, x.areas.round(4))
    return digest(x.name, x.size, x.image_id, x.as_stored, *(each.tolist() for each in columns))


def seed_for(*keys: int | str) -> int:
    """63 bits, the same in every process and release."""
    text = "\0".join(map(str, keys)).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little") >> 1


def scattered(samples: Sequence[Sample], count: int | None, purpose: str = "limit") -> list[Sample]:
    """At most `count`, in their order. Their names alone choose them, so every run has the same."""
    chosen = set(sorted(samples, key=lambda sample: seed_for(purpose, sample.name))[:count])
    return [sample for sample in samples if sample in chosen]
