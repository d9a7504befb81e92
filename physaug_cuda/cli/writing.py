"""Encodes augmented images, and copies masks."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from physaug_cuda.cli.looks import is_deep
from physaug_cuda.cli.metadata import FRAME_INFO, cleaned_jpeg
from physaug_cuda.cli.reading import Picture

JPEG_QUALITY = 98  # keeps about 85% of the waves, where 95 keeps 40%

_ENCODERS: dict[str, dict[str, Any]] = {
    # The waves differ by channel and change from pixel to pixel, which subsampled chroma erases.
    "JPEG": {"subsampling": "4:4:4"},
    "WEBP": {"lossless": True, "exact": True, "quality": 0, "method": 0},  # lossy always subsamples
    "PNG": {"compress_level": 1},
    "GIF": {"disposal": 2},  # frames are whole, so the last one must not show through
}


def encode(picture: Picture, path: Path, quality: int = JPEG_QUALITY) -> None:
    """The frames must be copies: one that was opened from a file keeps its tags."""
    for frame in picture.frames:
        frame.info = {key: value for key, value in frame.info.items() if key in FRAME_INFO}
    first, *rest = picture.frames
    options = {**picture.metadata, **_ENCODERS.get(picture.format, {})}
    if picture.format == "JPEG":
        options["quality"] = quality
    if picture.narrowed:
        raise ValueError("its 16-bit colour would be cut to 8 bits")
    if is_deep(first) and picture.format not in ("PNG", "TIFF", "PPM"):
        raise ValueError(f"{picture.format} holds only 8 bits. Choose PNG or TIFF")
    if rest:
        if picture.format in ("JPEG", "BMP", "PPM"):
            raise ValueError(f"{picture.format} cannot hold {len(picture.frames)} frames")
        options |= {"save_all": True, "append_images": rest}
    first.save(path, picture.format, **options)


def copy_mask(picture: Picture, source: Path, path: Path) -> None:
    """Byte for byte, unless metadata has to go. No value changes then either."""
    if picture.format == "JPEG":
        path.write_bytes(cleaned_jpeg(source.read_bytes(), picture.metadata))
    elif picture.plain:
        shutil.copyfile(source, path)
    else:
        frames = [frame.copy() for frame in picture.frames]
        metadata = picture.metadata | {"optimize": False}  # or a GIF's palette is renumbered
        encode(replace(picture, frames=frames, metadata=metadata), path)
