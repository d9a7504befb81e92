"""What the names of a data set's folders and files say about its splits."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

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
