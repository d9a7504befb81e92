"""Decodes images as 8-bit RGB."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from detectors.data.layout import walk
from detectors.data.records import Pixels, Sample, Size
from physaug_cuda.io import (
    SUFFIXES,
    TO_UPRIGHT,
    InputError,
    attempt,
    failures,
    in_threads,
    open_image,
)


def read_image(path: Path, *, as_stored: bool = False) -> Pixels:
    """Upright by its EXIF orientation, unless `as_stored`. Alpha is dropped."""
    with open_image(path) as image:
        turn = None if as_stored else TO_UPRIGHT.get(_orientation(image))
        rgb = _as_rgb(image, path)
        return np.array(rgb if turn is None else rgb.transpose(turn))


def read_sample(sample: Sample) -> Pixels:
    pixels = read_image(sample.path, as_stored=sample.as_stored)
    _check_size(sample, (pixels.shape[0], pixels.shape[1]))
    return pixels


def image_size(path: Path, *, as_stored: bool = False) -> Size:
    """The (height, width) that `read_image` would give, from the header alone."""
    with open_image(path) as image:
        return _size(image, as_stored)


def list_images(path: Path) -> list[Path]:
    """The file itself, or the images of a tree, sorted and without hidden files."""
    try:
        found = [path] if path.is_file() else [file for _, file in walk(path, SUFFIXES)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if not found:
        raise InputError(f"{path} holds no images" if path.exists() else f"{path} does not exist")
    return found


def check_images(samples: Iterable[Sample]) -> None:
    """Refuses now what `read_sample` would refuse in the middle of a long job."""
    distinct = {sample.path: sample for sample in samples}.values()
    attempts = in_threads(partial(attempt, _check), distinct)
    faults = list(failures(attempts, "Checking images", len(distinct)))
    if len(faults) > 1:
        raise InputError(f"{faults[0]} (the first of {len(faults):,} unusable images)")
    if faults:
        raise InputError(faults[0])


def _check(sample: Sample) -> None:
    with open_image(sample.path) as image:
        _check_size(sample, _size(image, sample.as_stored))
        image.draft(None, (1, 1))  # a JPEG is read to its end, but at an eighth of its size
        _as_rgb(image, sample.path).load()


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


def _as_rgb(image: Image.Image, path: Path) -> Image.Image:
    if image.mode[0] in "IF":  # 16-bit or floating-point grey, which `convert` would clip
        values, white = np.asarray(image), 1 if image.mode == "F" else 65535
        if not 0 <= values.min() <= values.max() <= white:
            raise InputError(f"cannot read {path}: its values do not lie in 0..{white}")
        image = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    elif image.mode == "P":  # Pillow warns if a transparent palette goes straight to RGB
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")
