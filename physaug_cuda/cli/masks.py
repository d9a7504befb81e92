"""Decides which files are masks or other labels, from their pixels, names and partners."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath

from physaug_cuda.cli.looks import Look, is_busy, is_deep, look
from physaug_cuda.cli.reading import Picture, read
from physaug_cuda.io import InputError

_LABEL = (
    "(?:mask|label|seg|segmentation|semantic|instance|panoptic|annot|annotation|gt|truth"
    "|groundtruth|trimap|matte|depth|disp|disparity|flow|normals|normalmap|alpha)(?:map|id)?s?"
)
_LABEL_WORD = re.compile(_LABEL)
_LABEL_ENDING = re.compile(f"(?:[-_. ]{_LABEL})+$", re.IGNORECASE)
_PHOTO_WORD = re.compile("(?:image|img|photo|rgb|colou?r|jpe?g|png)s?")
_ROLE_WORD = re.compile(f"{_LABEL}|{_PHOTO_WORD.pattern}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\dA-Za-z_]+")


class Masks:
    def __init__(
        self, source: Path, images: Mapping[str, Path], masks: Sequence[str], photos: Sequence[str]
    ) -> None:
        self._images = images
        self._chosen = dict.fromkeys(_matching("--photos", photos, source, images), False)
        self._chosen |= dict.fromkeys(_matching("--masks", masks, source, images), True)
        self._label_folders = _label_folders(source, {os.path.dirname(name) for name in images})
        self._stems = {os.path.splitext(name)[0] for name in images}
        self._namesakes: defaultdict[str, list[str]] = defaultdict(list)
        for name in images:
            self._namesakes[_subject(name)].append(name)
        self._has_photo: dict[str, bool] = {}

    def is_mask(self, name: str, picture: Picture) -> bool:
        if name in self._chosen:
            return self._chosen[name]
        image = picture.frames[len(picture.frames) // 2]  # a volume's first pages are often blank
        is_exact = picture.format != "JPEG"
        is_named, has_namesake = self._is_named(name), len(self._namesakes[_subject(name)]) > 1
        # 16 bits beside a photo are a depth map, or else a thermal camera's view.
        is_suspect = is_named or (is_deep(image) and has_namesake)
        if not is_suspect and (not (is_exact or has_namesake) or is_busy(image)):
            return False
        seen = look(image)
        if seen == Look.REGIONS and is_exact:  # JPEG can make a faint photo look so
            return True
        if seen >= Look.DRAWN:
            return is_named or self._is_paired(name)
        signs = (is_named and seen == Look.GREY, is_suspect and self._is_paired(name))
        if any(signs) and not all(signs):
            raise InputError(
                f"cannot tell whether {self._images[name]} is a photo, or a mask or depth map. "
                "Name it or its folder with --photos or --masks."
            )
        return all(signs)

    def clues(self, name: str) -> object:
        """What the decision rests on, besides the file."""
        return self._chosen.get(name), self._is_named(name), len(self._namesakes[_subject(name)])

    def ending(self, name: str) -> str:
        """The `_mask` of an `a_mask.png` that lies beside `a.jpg`. Its copies must end so too."""
        stem = os.path.splitext(name)[0]
        ending = _LABEL_ENDING.search(stem)
        return ending[0] if ending and stem[: ending.start()] in self._stems else ""

    def _is_named(self, name: str) -> bool:
        folder, stem = os.path.split(os.path.splitext(name)[0])
        return folder in self._label_folders or _has(_LABEL_WORD, stem)

    def _is_paired(self, name: str) -> bool:
        subject = _subject(name)
        if subject not in self._has_photo:
            self._has_photo[subject] = any(map(self._is_plain_photo, self._namesakes[subject]))
        return self._has_photo[subject]

    def _is_plain_photo(self, name: str) -> bool:
        if name in self._chosen:
            return not self._chosen[name]
        with suppress(InputError):  # which its own job reports
            if not self._is_named(name):
                image = read(self._images[name]).frames[0]
                return not is_deep(image) and look(image) < Look.DRAWN
        return False


def _label_folders(source: Path, folders: set[str]) -> set[str]:
    """Those that are named for labels, or lie in one that is and that has no folder of photos."""
    lines = {x: [PurePosixPath(x), *PurePosixPath(x).parents] for x in folders}
    data_sets = {  # such as `segmentation` in `segmentation/images`
        above
        for line in lines.values()
        for folder in line
        if _has(_PHOTO_WORD, folder.name) and not _has(_LABEL_WORD, folder.name)
        for above in (folder, *folder.parents)
    }
    # SRC itself may be named for the task, as `mask_detection` is.
    top = Path(os.path.abspath(source if source.is_dir() else source.parent)).name.lower()

    def says_labels(folder: PurePosixPath) -> bool:
        return _has(_LABEL_WORD, folder.name) if folder.name else bool(_LABEL_WORD.fullmatch(top))

    return {
        x for x, line in lines.items() if any(says_labels(y) for y in line if y not in data_sets)
    }


def _has(word: re.Pattern[str], text: str) -> bool:
    return any(map(word.fullmatch, _words(text)))


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(256)  # a file's is asked for several times in a row
def _subject(name: str) -> str:
    """What a photo's name and its label's share, as `rgb_01`, `01_depth` and `01_L` do."""
    words = _words(PurePosixPath(name).stem.replace("leftImg8bit", ""))  # Cityscapes' "image"
    subject = " ".join(x for x in words if not _ROLE_WORD.fullmatch(x))
    return re.sub(r"(?<=\d)\D+$", "", subject)


def _matching(
    option: str, patterns: Sequence[str], source: Path, images: Mapping[str, Path]
) -> list[str]:
    """A pattern stands for any whole parts of the path below SRC, or for a path through SRC."""
    names = []
    for pattern in patterns:
        below = PurePosixPath(pattern)
        found = [name for name in images if fnmatchcase(f"/{name}/", f"*/{below}/*")] or [
            name for name, path in images.items() if fnmatchcase(f"{path}/", f"{below}/*")
        ]
        if not found:
            raise InputError(f"{option} {pattern} matches no image in {source}")
        names += found
    return names
