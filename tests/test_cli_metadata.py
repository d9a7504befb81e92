"""`physaug augment` drops the position, wherever it is, and keeps what readers need."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from tests.cli_support import command, load, photo, save  # noqa: F401

pytest.importorskip("PIL", "11", reason="an older Pillow writes no XMP into a JPEG")

SRC, DST = Path("src"), Path("dst")
TAG, IFD = ExifTags.Base, ExifTags.IFD
PLACE = "48.8584N"
XMP = f'<rdf:Description exif:GPSLatitude="{PLACE}" tiff:Orientation="6"/>'


def located():
    exif = Image.Exif()
    exif.update({TAG.Orientation: 6, TAG.Make: "Maker", TAG.ImageDescription: PLACE})
    exif[IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitude: (48.0, 51.0, 30.0),
        ExifTags.GPS.GPSMapDatum: PLACE,
    }
    exif[IFD.Exif] = {TAG.ISOSpeedRatings: 400, TAG.MakerNote: PLACE.encode()}
    return exif.tobytes() + PLACE.encode()  # a thumbnail follows the tags


def text(key, value):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(key, value)
    return {"pnginfo": chunks}


HIDING_PLACES = [
    *((suffix, {"exif": located()}) for suffix in ("jpg", "png", "webp", "tif")),
    *((suffix, {"xmp": XMP.encode()}) for suffix in ("jpg", "webp")),
    *((suffix, {"comment": PLACE}) for suffix in ("jpg", "gif")),
    ("jpg", {"format": "MPO", "save_all": True, "append_images": [photo()], "exif": located()}),
    ("png", text("XML:com.adobe.xmp", XMP)),
    ("png", text("Raw profile type exif", f"\nexif\n{len(located())}\n{located().hex()}\n")),
    ("png", text("exif:GPSLatitude", PLACE)),
    ("tif", {"tiffinfo": {TAG.XMLPacket: XMP.encode()}}),
    ("tif", {"tiffinfo": {34737: PLACE}}),  # GeoTIFF
]


def tags(path):
    with Image.open(path) as image:
        exif = image.getexif()
        return {**exif, **exif.get_ifd(IFD.Exif)}, "exif" in image.info


@pytest.mark.parametrize(("suffix", "options"), HIDING_PLACES)
@pytest.mark.parametrize("kind", ["--photos", "--masks"])
def test_the_position_goes_and_the_orientation_stays_in_its_place(physaug, suffix, options, kind):
    source, target = save(SRC / f"a.{suffix}", **options), DST / f"a.{suffix}"
    traces = (PLACE.encode(), PLACE.encode().hex().encode())
    assert any(trace in source.read_bytes() for trace in traces)
    assert physaug("augment", SRC, DST, kind, "*").status == 0
    assert not any(trace in target.read_bytes() for trace in traces)
    (before, had_exif), (after, has_exif) = tags(source), tags(target)
    assert IFD.GPSInfo not in after
    assert (after.get(TAG.Orientation), has_exif) == (before.get(TAG.Orientation), had_exif)
    if kind == "--masks":
        assert np.array_equal(load(source), load(target))


@pytest.mark.parametrize(("suffix", "options"), [x for x in HIDING_PLACES if x[0] != "gif"])
@pytest.mark.parametrize("target", ["b.jpg", "b.png", "b.webp", "b.tif"])
def test_so_it_is_in_another_format(physaug, suffix, options, target):
    source = save(SRC / f"a.{suffix}", photo(), **options)
    assert physaug("augment", source, target).status == 0
    assert PLACE.encode() not in Path(target).read_bytes()
    assert tags(target)[0].get(TAG.Orientation) == tags(source)[0].get(TAG.Orientation)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_the_camera_and_the_profile_are_kept(physaug, suffix):
    save(SRC / f"a.{suffix}", exif=located(), icc_profile=b"profile", dpi=(254, 254))
    physaug("augment", SRC, DST)
    after, info = tags(DST / f"a.{suffix}")[0], load(DST / f"a.{suffix}").info
    assert (after[TAG.Make], after[TAG.ISOSpeedRatings]) == ("Maker", 400)
    assert info["icc_profile"] == b"profile"
    assert suffix == "webp" or info["dpi"] == pytest.approx((254, 254))


def test_damaged_exif_does_not_cost_the_photo(physaug):
    random, sound = np.random.default_rng(0), np.frombuffer(located(), np.uint8)
    for number in range(100):
        exif = sound.copy()
        exif[random.integers(6, len(exif), 3)] = random.integers(256, size=3)
        save(SRC / f"{number}.png", exif=exif.tobytes())
    assert physaug("augment", SRC, DST)[::2] == (0, "")
