"""`physaug augment` on every kind of image file, sound and damaged."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, ImageSequence

from physaug_cuda.io import TO_STORED
from tests.cli_support import UNCHANGED, command, contents, load, photo, save  # noqa: F401

SRC, DST = Path("src"), Path("dst")
ORIENTATION = ExifTags.Base.Orientation
MODES = {
    "jpg": ["RGB", "L", "CMYK"],
    "png": ["RGB", "RGBA", "L", "LA", "P", "1", "I;16"],
    "tif": ["RGB", "RGBA", "L", "P", "CMYK", "I;16"],
    "webp": ["RGB", "RGBA"],
    "bmp": ["RGB", "L", "P"],
    "gif": ["P"],
    "ppm": ["RGB", "L"],
}


def levels(image):
    return np.asarray(image.convert("RGB") if image.mode in ("P", "1") else image).astype(int)


def png(width, height, depth, rows):
    """Of RGB samples, in forms that Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(("suffix", "mode"), [(s, m) for s in MODES for m in MODES[s]])
def test_format_mode_and_alpha_are_kept(physaug, suffix, mode):
    name = f"a.{suffix}"
    before = load(save(SRC / name, photo(mode)))
    assert physaug("augment", SRC, DST, "--seed", 0)[::2] == (0, "")
    after = load(DST / name)
    assert (after.format, after.mode, after.size) == (before.format, before.mode, before.size)
    assert (levels(after) != levels(before)).any()
    if "A" in mode:
        assert after.getchannel("A").tobytes() == before.getchannel("A").tobytes()
    physaug("augment", SRC, "same", *UNCHANGED)
    loss = abs(levels(load(Path("same", name))) - levels(before)).mean()
    assert loss <= (2 if suffix == "jpg" else 0)


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_a_palettes_transparent_pixels_stay_so(physaug, suffix):
    before = load(save(SRC / f"a.{suffix}", photo().quantize(8), transparency=3))
    physaug("augment", SRC, DST, "--seed", 0)
    alphas = [np.asarray(i.convert("RGBA"))[..., 3] for i in (before, load(DST / f"a.{suffix}"))]
    assert alphas[0].min() == 0
    assert np.array_equal(*alphas)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_stay_valid_whether_or_not_a_reader_obeys_exif(physaug, suffix, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    source = save(SRC / f"a.{suffix}", exif=exif)
    physaug("augment", SRC, DST, *UNCHANGED)
    with source.open("rb") as old, (DST / source.name).open("rb") as new:
        before, after = Image.open(old), Image.open(new)
        assert after.getexif()[ORIENTATION] == orientation
        assert abs(levels(after) - levels(before)).mean() < 2


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "tif"])
def test_all_frames_are_kept_and_share_a_draw(physaug, suffix):
    frames = [photo(seed=seed) for seed in (0, 1, 0)]
    options = {"save_all": True, "append_images": frames[1:], "duration": [40, 80, 120]}
    source = save(SRC / f"a.{suffix}", frames[0], lossless=True, **options)
    assert physaug("augment", SRC, DST, "--seed", 0).status == 0
    with Image.open(DST / source.name) as image:
        after = [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]
    assert after[0].tobytes() == after[2].tobytes() != after[1].tobytes()
    assert abs(levels(after[1]) - levels(frames[1])).mean() > 3
    assert suffix == "tif" or [frame.info["duration"] for frame in after] == [40, 80, 120]


def test_the_content_decides_the_format(physaug):
    save(SRC / "really_png.jpg", photo("RGBA"), format="PNG")
    save(SRC / "phone.jpg", format="MPO", save_all=True, append_images=[photo("L", size=(8, 8))])
    assert physaug("augment", SRC, DST).status == 0
    assert [load(DST / name).format for name in ("really_png.jpg", "phone.jpg")] == ["PNG", "JPEG"]


def test_jpeg_keeps_most_of_the_waves(physaug):
    source = save(Path("grey.png"), Image.new("RGB", (1024, 1024), (128, 128, 128)))
    waves = ["--set", "illumination=false", "--set", "strength=0.5", "--set", "frequency=0.2,0.3"]
    for name in ("exact.png", "lossy.jpg"):
        physaug("augment", source, name, "--seed", 0, *waves)
    exact, lossy = (levels(load(name)) - 128 for name in ("exact.png", "lossy.jpg"))
    assert (lossy - exact).std() < 0.5 * exact.std()


def test_16_bit_colour_fails_and_is_never_cut_to_8_bits(physaug):
    SRC.mkdir()
    (SRC / "a.png").write_bytes(png(2, 1, 16, bytes(range(13))))
    (SRC / "b.ppm").write_bytes(b"P6 2 1 65535\n" + bytes(range(12)))
    tiff = save(SRC / "c.tif", Image.new("RGB", (2, 1))).read_bytes()
    (SRC / "c.tif").write_bytes(tiff.replace(b"\x08\0" * 3, b"\x10\0" * 3) + bytes(6))
    save(SRC / "sound.jpg")
    outcome = physaug("augment", SRC, DST)
    assert (outcome.status, outcome.err.count("16-bit")) == (1, 3)
    assert list(contents(DST)) == ["sound.jpg"]


@pytest.mark.parametrize("suffix", list(MODES))
def test_16_bit_grey_keeps_its_bits_in_another_format_or_fails(physaug, suffix):
    source, target = save(SRC / "a.png", photo("I;16")), DST / f"b.{suffix}"
    status = physaug("augment", source, target, *UNCHANGED).status
    if suffix in ("png", "tif", "ppm"):
        assert np.array_equal(levels(load(target)), levels(load(source)))
    else:
        assert (status, contents(DST)) == (1, {})


def test_a_mask_of_16_bit_colour_is_copied_whole(physaug):
    save(SRC / "a.jpg")
    (SRC / "flow.png").write_bytes(png(2, 1, 16, bytes(range(13))))
    assert physaug("augment", SRC, DST, "--masks", "flow.png").status == 0
    assert contents(DST)["flow.png"] == contents(SRC)["flow.png"]


def test_each_bad_file_is_named_and_the_rest_finished(physaug):
    for suffix in MODES:
        path = save(SRC / f"cut.{suffix}", photo(size=(200, 200)))
        os.truncate(path, path.stat().st_size * 2 // 3)
    save(SRC / "metres.tif", photo("F"))
    (SRC / "empty.jpg").touch()
    (SRC / "page.png").write_text("<html>")
    (SRC / "huge.png").write_bytes(png(60_000, 60_000, 8, b"\0"))
    os.mkfifo(SRC / "pipe.jpg")
    bad = list(SRC.iterdir())
    save(SRC / "sound.jpg")
    outcome = physaug("augment", SRC, DST)
    assert outcome.status == 1
    assert [path for path in bad if f"{path}: " not in outcome.err] == []
    assert outcome.err.count("\n") == len(bad) + 1
    assert "huge.png: it declares more than the limit of 178,956,970 pixels" in outcome.err
    assert list(contents(DST)) == ["sound.jpg"]


def test_names_that_are_not_text(physaug):
    name = os.fsdecode(b"caf\xe9\n.png")
    save(SRC / name)
    (SRC / f"bad {name}").touch()
    assert r"bad caf\udce9\n.png" in physaug("augment", SRC, DST).err
    assert list(contents(DST)) == [name]


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_fog_lies_as_the_viewer_sees_the_photo(physaug, suffix, orientation):
    exif, upright = Image.Exif(), photo()
    exif[ORIENTATION] = orientation
    save(SRC / f"a.{suffix}", upright)
    save(Path(f"turned/a.{suffix}"), upright.transpose(TO_STORED[orientation]), exif=exif)
    for source, out in ((SRC, "a"), ("turned", "b")):
        assert physaug("augment", source, out, "--seed", 0, "--set", "medium=true").status == 0
    with open(f"b/a.{suffix}", "rb") as file:
        seen = ImageOps.exif_transpose(Image.open(file))
    assert seen.tobytes() == load(Path(f"a/a.{suffix}")).tobytes()
