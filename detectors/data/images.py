"""Decodes images as 8-bit RGB."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from detectors.data.depths import as_rgb, depth_of
from detectors.data.records import Pixels, Sample, Size
from physaug_cuda.io import (
    SUFFIXES,
    TO_UPRIGHT,
    InputError,
    attempt,
    failures,
    in_threads,
    open_image,
    walk,
)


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


def read_header(path: Path) -> tuple[Size, Size, int | None]:
    """The image's size upright and as it is stored, and its depth where that is set."""
    with open_image(path) as image:
        return _size(image, False), _size(image, True), depth_of(image, path)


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
        raise InputError(faults[0] + others)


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
