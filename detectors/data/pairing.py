"""Finds the image that a label file belongs to, and the file that a written path means."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from detectors.data.layout import USUAL, meaning, parts_of, spelling, split_named, words
from physaug_cuda.io import SUFFIXES, InputError

# From another machine, or with the number of Label Studio's project.
_FOREIGN = re.compile(r"[/\\~]|\w+:|\.\.[/\\]\.\.|images/\d+/$")
_LONGEST_PATH = 4096  # trying each end of a longer one would take hours

_Shelves = dict[Path, dict[str, list[Path]]]  # files by their folder and their stem
_Cut = tuple[str, ...]  # `/` for a foreign path or else `.`, and the folders that it lost


def pair(
    images: Iterable[Path],
    labels: Iterable[Path],
    stem: Callable[[Path], str] = lambda x: x.stem,
    mirrored: bool = False,
) -> dict[Path, Path]:
    """Each image's label: the nearest one of its name. Two that are as near are refused.

    `mirrored` takes labels only from folders that mirror their images'.
    """
    ours, theirs = _shelves(images, stem), _shelves(labels, stem)
    offers = [
        (distance, image, label)
        for distance, a, b in _partners(ours, theirs, mirrored)
        for name in ours[a]
        for label in theirs[b].get(name, ())
        for image in ours[a][name]
    ]
    taken: dict[Path, tuple[object, Path]] = {}
    pairs = {}
    for distance, image, label in sorted(offers, key=lambda offer: offer[0]):
        for one, other in ((image, label), (label, image)):
            if one in taken and taken[one][0] == distance:
                rival = taken[one][1]
                raise InputError(f"{rival} and {other} are both a match for {one}. Keep one.")
        if image not in taken and label not in taken:
            taken[image], taken[label], pairs[image] = (distance, label), (distance, image), label
    return pairs


def _shelves(paths: Iterable[Path], stem: Callable[[Path], str]) -> _Shelves:
    shelves: _Shelves = defaultdict(dict)
    for path in paths:
        shelves[path.parent].setdefault(stem(path), []).append(path)
    return shelves


def _partners(
    images: _Shelves, labels: _Shelves, mirrored: bool
) -> list[tuple[tuple[int, ...], Path, Path]]:
    """Folders that mirror each other. Of the rest, those whose names do not contradict."""
    stems = {name for shelf in images.values() for name in shelf}
    useful = [x for x in labels if not stems.isdisjoint(labels[x])]
    if not useful:
        return []
    top = os.path.commonpath([*images, *useful])
    below = {x: x.relative_to(top) for x in (*images, *useful)}
    meant = {x: meaning(y) for x, y in below.items()}
    spelt = defaultdict(list)
    for folder in images:
        spelt[spelling(below[folder])].append(folder)
    found = [(a, b) for b in useful for a in spelt[spelling(below[b])]]
    found = [(a, b) for a, b in found if images[a].keys() & labels[b].keys()]
    # As for Ultralytics, `labels` wins over raw annotations and captions of the same names.
    usual = [(a, b) for a, b in found if "labels" in map(str.lower, below[b].parts)]
    served = {a for a, _ in usual}
    found = usual + [(a, b) for a, b in found if a not in served]
    # A word that all label folders share is only somebody's word for labels. Where others do
    # without further words, a folder that has some is not the truth, as in `predictions/test`.
    shared = frozenset.intersection(*(meant[x] for x in useful))
    filler, is_first = {word for word in shared if not split_named(word)}, not found
    single = [] if mirrored else sorted(images.keys() - {a for a, _ in found})
    for b in sorted({*useful} - {b for _, b in found}):
        fitting = (
            a
            for a in single
            if meant[b] - filler <= meant[a] or (is_first and meant[a] <= meant[b])
        )
        found += [(a, b) for a in fitting]
    return [((len(meant[a] ^ meant[b]), *distance(below[a], below[b])), a, b) for a, b in found]


def distance(a: Path, b: Path) -> tuple[int, int]:
    """How many folders the paths differ in, and then how unusual their kind of folder is."""
    ours, theirs = ({part.lower() for part in x.parts} for x in (a, b))
    ranks = [[*(x in parts for x in USUAL), True].index(True) for parts in (ours, theirs)]
    return len((ours ^ theirs).difference(USUAL)), sum(ranks)


def locate(paths: Sequence[str], bases: Sequence[Path]) -> list[Path | None]:
    """The paths of one index file: each as it is written, or else its longest end in a base.

    Files move together. So a path is not shortened further than one of the others had to be.
    """
    folders = cache(partial(_folders, bases))
    found: list[tuple[_Cut, Path | None]] = []
    for written in paths:
        folder, slash, name = written.replace("\\", "/").rstrip("/").rpartition("/")
        tells = os.path.splitext(name)[1].lower() not in SUFFIXES and bool(words(name))
        options = folders(folder + slash, tells) if len(written) < _LONGEST_PATH else []
        tried = ((cut, os.path.normpath(os.path.join(x, name))) for cut, x in options)
        found.append(next(((cut, Path(x)) for cut, x in tried if os.path.exists(x)), ((), None)))
    cuts = {cut for cut, path in found if path}
    too_far = {cut for cut in cuts if any(cut[:end] in cuts for end in range(len(cut)))}
    claims = Counter(path for cut, path in {*found} if len(cut) > 1 and cut not in too_far)
    return [None if cut in too_far or claims[path] > 1 else path for cut, path in found]


def _folders(bases: Sequence[Path], written: str, tells: bool) -> list[tuple[_Cut, str]]:
    """Where a written folder may lie, each with what was cut off its start.

    Its last part is needed, unless the name that follows it `tells` what is meant.
    """
    parts, origin = parts_of(written), "/" if _FOREIGN.match(written) else "."
    # Neither may `test/images` shrink to `images`, nor `night/1.jpg` to `1.jpg`.
    kept = [at for at, part in enumerate(parts) if split_named(part)]
    if parts and words(parts[-1]) and origin == "." and not tells:
        kept = kept or [len(parts) - 1]
    options: list[tuple[_Cut, str]] = [((origin,), os.path.join(base, written)) for base in bases]
    for cut in range(len(parts) + 1):
        for base in bases:
            if not kept or cut <= kept[-1] or parts[kept[-1]] in base.parts[-2:]:
                options.append(((origin, *parts[:cut]), os.path.join(base, *parts[cut:])))
    return [(cut, x) for cut, x in dict.fromkeys(options) if os.path.isdir(os.path.normpath(x))]
