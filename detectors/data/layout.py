"""A data set's files: what their names say about the splits, and which of them nobody read."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path

from detectors.files.reading import peek
from detectors.files.writing import CLAIM
from physaug_cuda.io import SUFFIXES, walk

# The usual folders. Where a data set has several, the first is the one that is meant.
IMAGE_FOLDERS = ("jpegimages", "images", "image", "leftimg8bit")
USUAL = (*IMAGE_FOLDERS, "annotations", "labels", "box", "gtfine")
ORIGINALS = {"train2017": "train", "val2017": "val"}  # URPC's folders
# Each water type's folder, and the split that it is a copy of.
TYPES = {f"type{k}": "train" for k in range(1, 8)} | {f"val_type{k}": "val" for k in range(1, 9)}

# These say what kind of files a folder holds, and not which of them.
_KINDS = (
    "img imgs photos pictures data dataset obj annotation ann anns label gt xml xmls txt json "
    "pascal voc yolo darknet coco instances result imagesets main set split splits list "
    "lists classes"
)
_FILLERS = {*USUAL, *_KINDS.split()}
_WORD = re.compile(r"[^\W_]+")
_SPLIT = re.compile(r"(trainval|train|val|test)(?:ing|id|idation)?_?\d*", re.IGNORECASE)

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


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """Those that tell one subset from another: `Fog` of `Fog_PASCAL_VOC/images`."""
    return tuple(x for x in _WORD.findall(name) if x.lower() not in _FILLERS)


def split_named(name: str) -> str | None:
    """`val` for `valid`, `Validation`, `val2017` and `val_images`, and so on."""
    match = _SPLIT.fullmatch("_".join(words(name)))
    return match[1].lower() if match else None


def split_in(name: str) -> str | None:
    """`val` for `night_val` too."""
    return next(filter(None, map(split_named, reversed(words(name)))), None)


def further(names: Collection[str]) -> list[str]:
    """The subsets beside `train` that are neither trained nor tested on. They may be anything."""
    if "train" not in map(split_in, names):
        return []
    aside = (None, "train") if "train" in names else (None,)
    return [x for x in names if split_in(x) in aside and x != "train" and x not in TYPES]


def spelling(path: Path) -> tuple[str, ...]:
    """The same for `images/val2017` and `val2017/labels`."""
    return (*dict.fromkeys(words(str(path).lower())),)


def meaning(path: Path) -> frozenset[str]:
    """The same for `images/valid` and `Val/labels`."""
    return frozenset(split_named(word) or word for word in spelling(path))


def home(folders: Iterable[Path], limit: Path) -> Path:
    """The data set's own folder, inside any that only wrap it, and no higher than `limit`."""
    top = Path(os.path.commonpath({x for x in folders if x.is_relative_to(limit)} or {limit}))
    parts = top.relative_to(limit).parts
    return limit.joinpath(
        *takewhile(lambda x: x.lower() not in USUAL and not split_named(x), parts)
    )


def split_names(sources: Collection[Path], top: Path) -> dict[Path, str]:
    """Gives each folder, list or annotation file the plainest name that no other could have."""
    paths = {x: x.relative_to(top) for x in sources}
    parts = {x: _telling(y.with_suffix("") if x.is_file() else y) for x, y in paths.items()}
    some_are_plain = any(split_named(x[-1]) for x in parts.values() if x)
    options = {}
    for source, own in parts.items():
        loosely = not some_are_plain or source.suffix.lower() == ".json"
        usual = (split_in if loosely else split_named)(own[-1] if own else "")
        plain = "/".join(dict.fromkeys(split_named(x) or x for x in own))
        plain = plain if plain and len(sources) > 1 else "train"
        options[source] = usual, plain, "/".join(own) or "other", str(paths[source])
    names: dict[Path, str] = {}
    for level in range(4):
        wanted = {x: options[x][level] for x in sources if x not in names}
        claims = Counter([*wanted.values(), *names.values()])
        names |= {x: name for x, name in wanted.items() if name and claims[name] == 1}
    return {x: names.get(x, str(x)) for x in sources}


def _telling(path: Path) -> list[str]:
    """`night` for `annotations/instances_night`. A name without such words stays as it is."""
    kept = ((x, words(x)) for x in path.parts)
    return [x if len(y) == len(_WORD.findall(x)) else "_".join(y) for x, y in kept if y]


def parts_of(written: str) -> list[str]:
    """Of a path from any system, without those that could lead out of a folder."""
    return [part for part in written.replace("\\", "/").split("/") if part not in ("", ".", "..")]


class Inventory:
    def __init__(self, root: Path) -> None:
        self.root, self.folders = root, {root: None}
        self.images: list[Path] = []
        self.read: set[Path] = set()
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
