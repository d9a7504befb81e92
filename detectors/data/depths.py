"""Brings images of any depth to 8-bit RGB. A 16-bit file does not say how many bits it uses."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from detectors.data.parsing import peek
from physaug_cuda.io import SUFFIXES, InputError, loses_bits, open_image, walk

SETTING = "bit-depth.txt"
_WITNESSES = 32  # images of a folder that are asked whether its dark ones are truly 16-bit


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
        if (values % 257).any() and values.max() < 1 << 14:  # 8 bits become 16 as 257 times
            raise InputError(
                f"{path} is a 16-bit file whose values reach only {values.max():,}. Write the "
                f"camera's bits (10, 12, 14 or 16) in a file {SETTING}, beside it or further up."
            )
    return None


def as_rgb(image: Image.Image, path: Path, depth: int | None) -> Image.Image:
    depth = (depth or depth_of(image, path)) if _is_deep(image) else None
    if depth or image.mode[0] in "IF":  # which `convert` would clip
        values, white = _values(image, path), 1 if image.mode == "F" else 2 ** (depth or 16) - 1
        if not 0 <= values.min() <= values.max() <= white:
            cause = f", as {SETTING} says that they do" if depth else ""
            raise InputError(f"cannot read {path}: its values do not lie in 0..{white}{cause}")
        image = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    elif image.mode == "P":  # Pillow warns if a transparent palette goes straight to RGB
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")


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
            if _is_deep(image) and _values(image, path).max() >= 1 << 14:
                return True
    return False
