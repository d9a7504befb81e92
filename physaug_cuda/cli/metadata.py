"""Keeps the metadata that is known to be needed or harmless, and nothing else.

A position can hide in GPS tags, XMP, IPTC, maker notes, GeoTIFF tags and any free text, and a
thumbnail is the photo as it was. So nothing is copied whole: what is kept is written anew.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image, PngImagePlugin

_TAG = ExifTags.Base
_MAIN_TAGS = {
    *(_TAG.Orientation, _TAG.XResolution, _TAG.YResolution, _TAG.ResolutionUnit, _TAG.DateTime),
    *(_TAG.Make, _TAG.Model, _TAG.Software, _TAG.Artist, _TAG.Copyright),
}
_CAMERA_TAGS = {
    *(_TAG.ExifVersion, _TAG.ColorSpace, _TAG.DateTimeOriginal, _TAG.SubsecTimeOriginal),
    *(_TAG.ExposureTime, _TAG.FNumber, _TAG.ISOSpeedRatings, _TAG.ExposureBiasValue, _TAG.Flash),
    *(_TAG.WhiteBalance, _TAG.LensModel, _TAG.FocalLength, _TAG.FocalLengthIn35mmFilm),
}
_RAW_EXIF, _PNG_XMP = "Raw profile type exif", "XML:com.adobe.xmp"
_XMP_ORIENTATION = re.compile(rb"""tiff:Orientation(?:=["']|>)([1-8])""")
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:tiff="http://ns.adobe.com/tiff/1.0/" '
    'tiff:Orientation="{}"/></rdf:RDF></x:xmpmeta>'
)

# Pillow's encoders also take values from a frame's own `info`, a comment among them.
FRAME_INFO = {"transparency", "background", "duration", "loop", "disposal", "blend", "version"}
_PLAIN_INFO = FRAME_INFO | {
    *("icc_profile", "dpi", "aspect", "resolution", "gamma", "srgb", "chromaticity"),
    *("compression", "interlace", "timestamp", "bbox", "default_image", "scale"),
}
_PLAIN_TIFF_TAGS = {*range(254, 267), *range(273, 285), 296, 317, *range(320, 326), 338, 339}


def orientation_of(image: Image.Image) -> int:
    with suppress(Exception):  # damaged EXIF is common, and no reason to lose the photo
        return int(image.getexif().get(_TAG.Orientation, 1))
    return 1


def kept(image: Any, output_format: str) -> dict[str, Any]:
    """As `Image.save` takes it. An orientation stays where it was: few readers obey all."""
    info = image.info
    metadata = {key: info[key] for key in ("icc_profile", "dpi") if info.get(key)}
    metadata["pnginfo"] = text = PngImagePlugin.PngInfo()
    if image.format == "TIFF":
        if info.get("compression") != "raw":
            metadata["compression"] = "tiff_adobe_deflate"  # lossless, whatever the input's was
        if _TAG.XResolution not in image.tag_v2:
            metadata.pop("dpi", None)  # Pillow's stand-in of 1
        return metadata
    if exif := _kept_exif(info):
        if "exif" in info or output_format != "PNG":
            metadata["exif"] = exif
        else:
            text.add_text(_RAW_EXIF, f"\nexif\n{len(exif):8}\n{exif.hex()}\n")
    xmp = info.get(_PNG_XMP, "").encode() or info.get("xmp", b"")
    if turned := _XMP_ORIENTATION.search(xmp):
        metadata["xmp"] = _XMP.format(turned[1].decode()).encode()
        text.add_itxt(_PNG_XMP, metadata["xmp"])
    return metadata


def _kept_exif(info: dict[str, Any]) -> bytes:
    if "exif" not in info and _RAW_EXIF not in info:
        return b""
    # Cameras write values of the wrong type. Then the orientation alone is worth another try.
    for main, camera in (_MAIN_TAGS, _CAMERA_TAGS), ({_TAG.Orientation}, set()):
        with suppress(Exception):
            old, new = Image.Exif(), Image.Exif()
            old.load(info.get("exif") or bytes.fromhex(info[_RAW_EXIF].split("\n", 3)[3]))
            new.update({tag: old[tag] for tag in main if tag in old})
            settings = old.get_ifd(ExifTags.IFD.Exif) if camera else {}
            if settings := {tag: settings[tag] for tag in camera if tag in settings}:
                new[ExifTags.IFD.Exif] = settings
            return new.tobytes() if new else b""
    return b""


def is_plain(image: Any) -> bool:
    """Whether a loaded image's file has only what describes its pixels."""
    if image.format == "TIFF" and image.tag_v2.keys() - _PLAIN_TIFF_TAGS:
        return False
    return image.info.keys() <= _PLAIN_INFO and not getattr(image, "private_chunks", None)


def cleaned_jpeg(data: bytes, metadata: dict[str, Any]) -> bytes:
    """The same compressed pixels, with `metadata` for the comments and applications' segments."""
    needed = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
    segments, at = [], 2
    while (marker := data[at + 1]) != 0xDA:  # the start of the pixels
        if data[at] != 0xFF or marker == 0xFF:  # padding
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        if marker < 0xE0 or data.startswith(needed, at + 4):
            segments.append(data[at:end])
        at = end
    xmp = metadata.get("xmp") and b"http://ns.adobe.com/xap/1.0/\0" + metadata["xmp"]
    for body in filter(None, (metadata.get("exif"), xmp)):
        segments.append(b"\xff\xe1" + (len(body) + 2).to_bytes(2, "big") + body)
    segments.sort(key=lambda segment: segment[1] < 0xE0)  # the tables come last
    pixels, end_marker, _ = data[at:].partition(b"\xff\xd9")
    return b"".join([data[:2], *segments, pixels, end_marker])
