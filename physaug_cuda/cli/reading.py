"""Reads an image file whole, with what must be written back for it to mean the same."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageSequence, PngImagePlugin, UnidentifiedImageError

from physaug_cuda.cli.formats import NAMES, SUFFIXES, Picture
from physaug_cuda.cli.messages import CommandError, reason
from physaug_cuda.io import loses_bits

MAX_PIXELS = 178_956_970  # Pillow's own limit for one frame; here it holds for all together

_ORIENTATION = ExifTags.Base.Orientation
_BACK_TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def read(path: Path) -> Picture:
    if os.path.exists(path) and not path.is_file():  # a named pipe would block for ever
        raise CommandError(f"cannot read {path}: it is not a file")
    try:
        with path.open("rb") as file, Image.open(file, formats=list(SUFFIXES)) as image:
            return _decode(image)
    except UnidentifiedImageError:
        problem = f"it is damaged, or is none of {NAMES}"
    except Image.DecompressionBombError:
        problem = f"it declares more than the limit of {MAX_PIXELS:,} pixels"
    except Exception as error:  # Pillow's decoders fail in many ways on a damaged file
        from_system = isinstance(error, MemoryError) or getattr(error, "errno", None)
        problem = reason(error) if from_system else f"it is damaged or cut short ({reason(error)})"
    raise CommandError(f"cannot read {path}: {problem}")


def _decode(image: Any) -> Picture:
    # A phone's JPEG opens as MPO: the photo, and then depth or gain maps that are not frames.
    kind = "JPEG" if image.format == "MPO" else image.format
    narrowed = loses_bits(image)
    # Pillow turns a TIFF, and no other format, upright as it loads, and then forgets the tag.
    orientation = image.getexif().get(_ORIENTATION) if kind == "TIFF" else None
    if kind != "JPEG" and getattr(image, "is_animated", False):
        frames = _all_frames(image)
    else:
        image.load()
        frames = [image]
    metadata = _metadata(image, frames)
    if orientation in _BACK_TO_STORED:
        frames = [frame.transpose(_BACK_TO_STORED[orientation]) for frame in frames]
        metadata["exif"] = Image.Exif()
        metadata["exif"][_ORIENTATION] = orientation
    return Picture(frames, kind, metadata, narrowed)


def _all_frames(image: Image.Image) -> list[Image.Image]:
    frames, pixels = [], 0
    for frame in ImageSequence.Iterator(image):
        pixels += frame.width * frame.height
        if pixels > MAX_PIXELS:
            raise Image.DecompressionBombError
        if frame.mode == "P" and image.format != "TIFF":  # one palette cannot serve new frames
            frames.append(frame.convert("RGBA" if frame.has_transparency_data else "RGB"))
        else:
            frames.append(frame.copy())
    return frames


def _metadata(image: Any, frames: list[Image.Image]) -> dict[str, Any]:
    info = frames[0].info
    metadata = {key: info[key] for key in ("exif", "xmp", "icc_profile", "dpi") if info.get(key)}
    if image.format == "PNG":  # an orientation can also sit in the text
        metadata["pnginfo"] = PngImagePlugin.PngInfo()
        for key, text in image.text.items():
            metadata["pnginfo"].add_text(key, text)
    if image.format == "TIFF":
        if info.get("compression") != "raw":
            metadata["compression"] = "tiff_adobe_deflate"  # lossless, whatever the input's was
        if ExifTags.Base.XResolution not in image.tag_v2:
            metadata.pop("dpi", None)  # Pillow's stand-in of 1
    if len(frames) > 1:
        metadata |= {key: info[key] for key in ("loop", "default_image") if key in info}
        timed = frames[1:] if info.get("default_image") else frames
        metadata["duration"] = [frame.info.get("duration", 0) for frame in timed]
    return metadata
