"""Lists a data set's files once, and tells which of them nobody read."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from detectors.files.reading import peek
from detectors.files.writing import CLAIM
from physaug_cuda.io import SUFFIXES, walk

# Real images and annotations, which no detector needs.
_COMPANIONS = re.compile(
    r"/(segmentation(class|object)\w*|imagesets/(layout|segmentation|action)|gtfine)/"
    r"|/(readme[^/]*|licen[cs]e|images)\.txt$",
    re.IGNORECASE,
)
_OTHER_IMAGES = re.compile(
    r"\.(avif|hei[cf]|jp2|j2k|jxl|mpo|dng|cr[23]|nef|arw|raw|exr|pfm|tga|dcm)"
)
_OTHER_LABELS = re.compile(r"\.((tf)?records?|mat|parquet|xlsx)")
_TEXTS = re.compile(r"\.(txt|list|xml|(geo|nd)?jsonl?|[ct]sv|ya?ml|data|manifest|odgt)")
ONE_IMAGES_LABEL = re.compile(r"\A(\Z|\S+([ \t]+[-\d.e]+){4})|<annotation[ >]")
_ABOUT_IMAGES = re.compile(
    r"b(nd|ounding_?)?box|<box|box2d|x_?min|\.(jpe?g|png)\b|^names *[:=]|\A(-?[\d.]+[, ]+){4}",
    re.IGNORECASE | re.MULTILINE,
)


class Inventory:
    def __init__(self, root: Path) -> None:
        self.root, self.folders = root, {root: None}
        self.images: list[Path] = []
        self.read: set[Path] = set()
        self.stand_ins: dict[Path, Path] = {}  # among `images`, each for one that lies elsewhere
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        self._walked: set[Path] = set()
        self._watched: list[Path] = []
        self._skipped: dict[Path, str] = {}

    def add(self, folder: Path, depth: float = math.inf, *, watched: bool = True) -> None:
        """Whatever is `watched` must be read, or is reported."""
        if folder in self._walked:
            return
        tree = walk(folder, depth)
        ours = [x for x in tree.subfolders if _is_ours(x)]
        files = [x for x in tree.files if not _within(x, ours)] if ours else tree.files
        if ours and any(x.suffix.lower() in SUFFIXES for x in files):
            self._skipped |= dict.fromkeys(ours, "folder of our own results (left out)")
        else:
            files, ours = tree.files, []
        files = [x for x in files if x.parent not in self._walked] if self._walked else files
        self.folders |= dict.fromkeys(x for x in tree.subfolders if not _within(x, ours))
        self._walked |= {folder, *(tree.subfolders if depth == math.inf else ())}
        start = len(str(folder))
        for path in files:
            self._by_suffix[suffix := path.suffix.lower()].append(path)
            if _COMPANIONS.search(str(path), start):
                continue
            if suffix in SUFFIXES:
                self.images.append(path)
            if watched:
                self._watched.append(path)
        if watched:
            self._skipped |= {x: f"cannot be read: {why}" for x, why in tree.unreadable.items()}

    def of(self, *suffixes: str) -> list[Path]:
        return [path for suffix in suffixes for path in self._by_suffix[suffix]]

    def by_folder(self, suffix: str) -> dict[Path, list[Path]]:
        found = defaultdict(list)
        for path in self.of(suffix):
            found[path.parent].append(path)
        return found

    def images_in(self, folder: Path) -> list[Path]:
        start = os.path.join(folder, "")
        return [path for path in self.images if str(path).startswith(start)]

    def unread(self) -> Iterator[tuple[str, Path]]:
        """Each with its kind of problem."""
        yield from ((kind, x) for x, kind in self._skipped.items() if x not in self.read)
        left = [x for x in self._watched if x not in self.read and x not in self._skipped]
        if not left:
            return
        real = cache(os.path.realpath)  # a link may give a folder a second name
        read = {(real(x.parent), x.name) for x in self.read}
        stems = {x.stem for x in self.images}
        for path in left:
            if (real(path.parent), path.name) not in read and (kind := _kind(path, stems)):
                yield kind, path


def _is_ours(folder: Path) -> bool:
    is_run = all(os.path.exists(folder / x) for x in ("last.pt", "config.yaml"))
    return is_run or os.path.exists(folder / CLAIM)


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _kind(path: Path, stems: set[str]) -> str | None:
    suffix, unread = path.suffix.lower(), "annotation file or list that is not read"
    if suffix in SUFFIXES:
        return "image that is not labelled, or is in no split (left out)"
    if _OTHER_IMAGES.fullmatch(suffix):
        return "image in a format that cannot be read (left out)"
    if not _TEXTS.fullmatch(suffix):
        return unread if _OTHER_LABELS.fullmatch(suffix) else None
    if path.stem in stems:
        return unread
    start = peek(path)
    if suffix in (".txt", ".xml") and ONE_IMAGES_LABEL.search(start):
        return "label file without an image (left out)"
    return unread if _ABOUT_IMAGES.search(start) or start.split("\n")[0].strip() in stems else None
