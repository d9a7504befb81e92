"""Decodes images of any depth as 8-bit RGB. A 16-bit file does not say how many bits it uses."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from detectors.data.records import Frame, Pixels, Sample, Size
from detectors.files.reading import peek
from physaug_cuda.io import (
    SUFFIXES,
    TO_UPRIGHT,
    InputError,
    attempt,
    failures,
    in_threads,
    loses_bits,
    open_image,
    walk,
)

SETTING = "bit-depth.txt"
ELSEWHERE = "If the images lie elsewhere than the labels, give their folder with --images"
_WITNESSES = 32  # images of a folder that are asked whether its dark ones are truly 16-bit


def read_image(path: Path, *, as_stored: bool = False, depth: int | None = None) -> Pixels:
    """Upright by its EXIF orientation, unless `as_stored`. Alpha is dropped."""
    with open_image(path) as image:
        turn = None if as_stored else TO_UPRIGHT.get(_orientation(image))
        rgb = as_rgb(image, path, depth)
        return np.array(rgb if turn is None else rgb.transpose(turn))


def read_sample(sample: Sample) -> Pixels:
    pixels = read_image(sample.path, as_stored=sample.as_stored, depth=sample.depth)
    _check_size(sample, (pixels.shape[0], pixels.shape[1]))
    return pixels


def _as_it_is(sample: Sample, seed: int | None = None) -> Pixels:
    return read_sample(sample)


class ImageSet(NamedTuple):
    """Images under one condition, such as a domain, a water type or a corruption."""

    samples: Sequence[Sample]
    read: Callable[..., Pixels] = _as_it_is  # of a sample and, in training, a seed for its draws
    recipe: str = ""  # changes with whatever decides the pixels, beside the samples' files


def read_from(sets: Mapping[str, ImageSet], key: tuple[str, int]) -> Pixels:
    """`key` is a set's name and a position in it."""
    samples, read, _ = sets[key[0]]
    return read(samples[key[1]])


def read_frames(path: Path) -> tuple[Frame, Frame]:
    """The image upright and as it is stored, from its header."""
    with open_image(path) as image:
        upright = Frame(path, _size(image, False), depth=depth_of(image, path))
        return upright, Frame(path, _size(image, True), True, upright.depth)


def list_images(path: Path) -> list[Path]:
    """The file itself, or the images of a tree, sorted and without hidden files."""
    if path.is_file():
        return [path]
    tree = walk(path)
    for folder, why in tree.unreadable.items():
        if folder.suffix.lower() not in SUFFIXES:  # an image fails by itself, when it is read
            raise InputError(f"cannot read {folder}: {why}")
    if found := [x for x in tree.files if x.suffix.lower() in SUFFIXES]:
        return found
    raise InputError(f"{path} holds no images" if path.exists() else f"{path} does not exist")


def check_images(samples: Iterable[Sample]) -> None:
    """Refuses now what `read_sample` would refuse in the middle of a long job."""
    distinct = {sample.path: sample for sample in samples}.values()
    attempts = in_threads(partial(attempt, _check), distinct)
    faults = list(failures(attempts, "Checking images", len(distinct)))
    if faults:
        others = f" (the first of {len(faults):,} unusable images)" if faults[1:] else ""
        advice = "" if any(os.path.exists(x.path) for x in distinct) else f". {ELSEWHERE}"
        raise InputError(faults[0] + others + advice)


def _check(sample: Sample) -> None:
    with open_image(sample.path) as image:
        _check_size(sample, _size(image, sample.as_stored))
        image.draft(None, (1, 1))  # a JPEG is read to its end, but at an eighth of its size
        as_rgb(image, sample.path, sample.depth).load()


def _check_size(sample: Sample, size: Size) -> None:
    if size != tuple(sample.size):
        raise InputError(
            f"{sample.path} is {size[1]}×{size[0]}, "
            f"but its boxes are for {sample.size[1]}×{sample.size[0]}"
        )


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow itself turns these upright
        return 1
    # The base class's method, since PNG's own decodes the whole image to look behind it.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _size(image: Image.Image, as_stored: bool) -> Size:
    on_its_side = not as_stored and _orientation(image) in (5, 6, 7, 8)
    return (image.width, image.height) if on_its_side else (image.height, image.width)


def depth_of(image: Image.Image, path: Path) -> int | None:
    """Where it is less than the file's 16 bits: by the nearest setting above the image."""
    if not _is_deep(image):
        return None
    path = Path(os.path.abspath(path))
    for setting in (folder / SETTING for folder in path.parents):
        if os.path.exists(setting):
            if (text := peek(setting)) not in map(str, range(8, 17)):
                raise InputError(f"{setting} must hold one number from 8 to 16, such as 12")
            return None if text == "16" else int(text)
    if not _is_full_folder(path.parent, path.parent.stat().st_mtime_ns):
        values = _values(image, path)
        if (values % 257).any() and _top(values) < 1 << 14:  # 8 bits become 16 as 257 times
            raise InputError(
                f"{path} is a 16-bit file whose values reach only {_top(values):,}. Write the "
                f"camera's bits (10, 12, 14 or 16) in a file {SETTING}, beside it or further up."
            )
    return None


def as_rgb(image: Image.Image, path: Path, depth: int | None) -> Image.Image:
    depth = (depth or depth_of(image, path)) if _is_deep(image) else None
    if depth or image.mode[0] in "IF":  # which `convert` would clip
        values, white = _values(image, path), 1 if image.mode == "F" else 2 ** (depth or 16) - 1
        if not 0 <= values.min() <= (_top(values) if depth else values.max()) <= white:
            cause = f", as {SETTING} says that they do" if depth else ""
            raise InputError(f"cannot read {path}: its values do not lie in 0..{white}{cause}")
        image = Image.fromarray(np.rint(values.clip(max=white) * (255 / white)).astype(np.uint8))
    elif image.mode == "P":  # Pillow warns if a transparent palette goes straight to RGB
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")


def _top(values: Any) -> int:
    """The largest value, but for a few hot pixels."""
    return int(np.quantile(values, 0.999, method="lower"))


def _is_deep(image: Any) -> bool:
    if image.format == "PPM" and image.tile[0][0] != "raw" and image.tile[0][3][-1] != 65535:
        return False  # it declares its own white, and Pillow obeys that
    return image.mode[0] == "I" or loses_bits(image)


def _values(image: Image.Image, path: Path) -> Any:
    if image.mode[0] in "IF":
        return np.asarray(image)
    import cv2  # Pillow would give only the upper 8 bits of colour

    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if (values := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
        raise InputError(f"cannot read {path}: it is damaged or cut short")
    return values[..., ::-1]


@lru_cache(4096)
def _is_full_folder(folder: Path, changed: int) -> bool:
    """Whether its images use all 16 bits, so that one which does not is just dark."""
    paths = [x for x in walk(folder, 0).files if x.suffix.lower() in SUFFIXES]
    for path in paths[:: len(paths) // _WITNESSES + 1]:
        with suppress(InputError), open_image(path) as image:
            if _is_deep(image) and _top(_values(image, path)) >= 1 << 14:
                return True
    return False
