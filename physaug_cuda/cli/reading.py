"""Reads an image file whole, with what must be written back for it to mean the same."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageSequence

from physaug_cuda.cli.metadata import is_plain, kept, orientation_of
from physaug_cuda.io import MAX_PIXELS, TO_STORED, loses_bits, open_image


@dataclass(frozen=True)
class Picture:
    """Frames as the file stores them: not turned by their orientation."""

    frames: list[Image.Image]
    format: str
    metadata: dict[str, Any] = field(default_factory=dict)  # as Image.save takes it
    orientation: int = 1
    narrowed: bool = False  # the file has more bits for a channel than the frames have
    plain: bool = True  # the file has no metadata that could be private


def read(path: Path, output_format: str | None = None) -> Picture:
    with open_image(path) as image:
        return _decode(image, output_format)


def _decode(image: Any, output_format: str | None) -> Picture:
    # A phone's JPEG opens as MPO: the photo, and then depth or gain maps that are not frames.
    kind = "JPEG" if image.format == "MPO" else image.format
    narrowed = loses_bits(image)
    # Pillow turns a TIFF, and no other format, upright as it loads, and then forgets the tag.
    turned = orientation_of(image) if kind == "TIFF" else 1
    if kind != "JPEG" and getattr(image, "is_animated", False):
        frames = _all_frames(image)
        plain = is_plain(image)  # each page has its own tags, and text can follow the last frame
        image.seek(0)
    else:
        frames, plain = [image], True
    image.load()
    metadata = kept(image, output_format or kind) | _timing(frames)
    orientation, plain = orientation_of(image), plain and is_plain(image)
    if turned in TO_STORED:
        frames = [frame.transpose(TO_STORED[turned]) for frame in frames]
        orientation = turned
    if "TIFF" in (kind, output_format) and orientation in TO_STORED:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        metadata["exif"] = exif.tobytes()
    return Picture(frames, kind, metadata, orientation, narrowed, plain)


def _all_frames(image: Image.Image) -> list[Image.Image]:
    frames, pixels = [], 0
    for frame in ImageSequence.Iterator(image):
        pixels += frame.width * frame.height
        if pixels > MAX_PIXELS:  # Pillow's limit is for one frame
            raise Image.DecompressionBombError
        if frame.mode == "P" and image.format != "TIFF":  # one palette cannot serve new frames
            frames.append(frame.convert("RGBA" if frame.has_transparency_data else "RGB"))
        else:
            frames.append(frame.copy())
    return frames


def _timing(frames: list[Image.Image]) -> dict[str, Any]:
    if len(frames) == 1:
        return {}
    info = frames[0].info
    timed = frames[1:] if info.get("default_image") else frames
    durations = [frame.info.get("duration", 0) for frame in timed]
    return {"duration": durations} | {x: info[x] for x in ("loop", "default_image") if x in info}
