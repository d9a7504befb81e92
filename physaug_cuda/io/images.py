"""Opens image files, and says in one line why one cannot be read."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, UnidentifiedImageError

from physaug_cuda.io.messages import InputError, reason

MAX_PIXELS = 178_956_970  # Pillow's own limit

FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png", ".apng"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
}
SUFFIXES = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}

# By EXIF orientation. Only the quarter turns are not their own inverse.
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
TO_STORED = TO_UPRIGHT | {6: TO_UPRIGHT[8], 8: TO_UPRIGHT[6]}


def format_named_by(path: Path) -> str | None:
    return SUFFIXES.get(path.suffix.lower())


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Whatever goes wrong with the image inside the block is an `InputError` that names it."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # a named pipe would block for ever
            raise InputError(f"cannot read {path}: it is not a file")
        # Given a name, Pillow would map the file, and crash if it were cut short meanwhile.
        with open(path, "rb") as file, Image.open(file, formats=tuple(FORMATS)) as image:
            yield image
        return
    except InputError:
        raise
    except UnidentifiedImageError:
        problem = f"it is damaged, or is none of {', '.join(FORMATS)}"
    except Image.DecompressionBombError:
        problem = f"it declares more than the limit of {MAX_PIXELS:,} pixels"
    except Exception as error:  # Pillow's decoders fail in many ways on a damaged file
        from_system = isinstance(error, MemoryError) or getattr(error, "errno", None)
        problem = reason(error) if from_system else f"it is damaged or cut short ({reason(error)})"
    raise InputError(f"cannot read {path}: {problem}")


def loses_bits(image: Any) -> bool:
    """Pillow has 16-bit grey, but loads only the upper 8 bits of 16-bit colour or alpha.

    Ask before the image is loaded.
    """
    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        return False
    if image.format == "TIFF":
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))) > 8
    if image.format == "PNG":
        return any(";16" in raw_mode for *_, raw_mode in image.tile)
    if image.format == "PPM" and image.mode == "RGB":
        decoder, *_, options = image.tile[0]
        return decoder != "raw" and options[-1] > 255
    return False
