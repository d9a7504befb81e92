import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from detectors.data import open_dataset
from detectors.data.content import samples_digest
from detectors.data.images import check_images, list_images, read_frames, read_image, read_sample
from detectors.data.records import Frame, make_sample
from physaug_cuda.io import InputError
from tests.detectors.data.support import photo, voc_xml, write

NOISE = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)


def sample_of(path, size=(40, 60)):
    return make_sample(path.stem, Frame(path, size), [])


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "expected"),
    [
        ("L", 70, ".JPG", [70] * 3),
        ("1", 1, ".bmp", [255] * 3),
        ("CMYK", (255, 0, 0, 0), ".jpg", [0, 255, 255]),
        ("RGBA", (1, 2, 3, 9), ".png", [1, 2, 3]),
        ("LA", (70, 9), ".png", [70] * 3),
        ("P", (1, 2, 3), ".png", [1, 2, 3]),
        ("I;16", 100 * 257, ".png", [100] * 3),
        ("I;16B", 100 * 257, ".tif", [100] * 3),
        ("F", 0.2, ".tif", [51] * 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_mode_becomes_rgb(tmp_path, mode, colour, suffix, expected):
    path = tmp_path / f"снимок 1{suffix}"
    options = {"transparency": b"\x09"} if mode == "P" else {}
    Image.new(mode, (60, 40), colour).save(path, **options)
    pixels = read_image(path)
    assert (pixels.shape, pixels.dtype) == ((40, 60, 3), np.uint8)
    assert (pixels.flags.writeable, pixels.flags.c_contiguous) == (True, True)
    assert (pixels == expected).all()
    check_images([sample_of(path)])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_orientation(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(NOISE).save(path, exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        stored, upright = np.array(image), np.array(ImageOps.exif_transpose(image))
    assert upright.shape[0] == (60 if orientation > 4 else 40)
    for as_stored, expected in ((True, stored), (False, upright)):
        np.testing.assert_array_equal(read_image(path, as_stored=as_stored), expected)
        assert read_frames(path)[as_stored].size == expected.shape[:2]


@pytest.mark.parametrize("read", [read_sample, lambda sample: check_images([sample])])
@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("a.jpg", lambda data: data[:-200], "cut short"),
        ("a.png", lambda data: data[:-200], "cut short"),
        ("a.jpg", lambda data: b"", "damaged"),
        ("a.ppm", lambda data: b"P6 99999 99999 255 ", "more than the limit"),
        ("a.ppm", lambda data: b"P6 1 1 255 abc", "is 1×1, but its boxes are for 60×40"),
    ],
)
def test_bad_images_are_named(tmp_path, read, name, spoil, message):
    path = tmp_path / name
    Image.fromarray(NOISE).save(path)
    write(path, spoil(path.read_bytes()))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(sample_of(path))


def test_floats_of_an_unknown_scale_are_refused(tmp_path):
    Image.new("F", (4, 4), 200).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: its values do not lie in 0\.\.1"):
        read_image(tmp_path / "a.tif")


def test_the_check_counts_all_faults(tmp_path):
    paths = [photo(tmp_path / "a.jpg"), tmp_path / "b.jpg", tmp_path / "c.jpg"]
    with pytest.raises(InputError, match=r"b\.jpg.*the first of 2"):
        check_images(map(sample_of, paths))


def test_listing(tmp_path):
    images = [photo(tmp_path / name) for name in ("a/z.png", "b.JPG", "c.jpeg")]
    for name in ("._b.JPG", ".cache/d.jpg", "__MACOSX/e.jpg", "notes/f.txt"):
        write(tmp_path / name, "")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list_images(tmp_path) == images
    assert list_images(images[0]) == images[:1]
    for name, message in (("notes", "holds no images"), ("gone", "does not exist")):
        with pytest.raises(InputError, match=message):
            list_images(tmp_path / name)


def deep(path, bits, colour):
    """`NOISE` at that depth, in a 16-bit file."""
    pixels = NOISE if colour else NOISE[..., :1].repeat(3, 2)
    values = np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), values[..., ::-1] if colour else values[..., 0])
    write(path.with_suffix(".xml"), voc_xml())
    return pixels


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
def test_fewer_bits_than_the_file_has_need_a_setting(tmp_path, suffix, colour, bits):
    expected = deep(path := tmp_path / f"train/a{suffix}", bits, colour)
    for read in (lambda: read_image(path), lambda: open_dataset(tmp_path)):
        with pytest.raises(InputError, match=r"bit-depth\.txt"):
            read()
    write(tmp_path / "bit-depth.txt", f"\ufeff{bits}\r\n")
    dataset = open_dataset(tmp_path)
    (sample,) = dataset.split("train")
    assert (sample.depth, dataset.problems) == (bits, [])
    np.testing.assert_array_equal(read_sample(sample), expected)
    np.testing.assert_array_equal(read_image(path), expected)
    check_images([sample])
    write(tmp_path / "train/bit-depth.txt", "16")
    assert samples_digest(open_dataset(tmp_path).split("train")) != samples_digest([sample])


@pytest.mark.parametrize("colour", [False, True])
def test_a_dark_image_among_true_16_bit_ones_needs_none(tmp_path, colour):
    deep(tmp_path / "a.png", 10, colour)
    expected = deep(tmp_path / "b.png", 16, colour)
    dark, bright = map(read_sample, open_dataset(tmp_path).split("train"))
    assert dark.max() <= 4
    np.testing.assert_array_equal(bright, expected)


@pytest.mark.parametrize("setting", ["10", "twelve", ""])
def test_a_wrong_setting_is_refused(tmp_path, setting):
    deep(tmp_path / "a.png", 12, colour=True)
    write(tmp_path / "bit-depth.txt", setting)
    with pytest.raises(InputError, match=r"bit-depth\.txt"):
        read_image(tmp_path / "a.png")


def test_a_file_that_declares_its_white_needs_no_setting(tmp_path):
    path = write(tmp_path / "a.pgm", b"P5 2 1 1023 " + np.array([341, 1023], ">u2").tobytes())
    write(tmp_path / "bit-depth.txt", "10")
    assert read_image(path)[0, :, 0].tolist() == [85, 255]


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_deep_colour_photo_is_turned_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(NOISE).save(tmp_path / "plain.png", exif=exif)
    metadata = [cv2.IMAGE_METADATA_EXIF], [np.frombuffer(exif.tobytes()[6:], np.uint8)]
    cv2.imwriteWithMetadata(str(tmp_path / "a.png"), NOISE[..., ::-1].astype(np.uint16), *metadata)
    write(tmp_path / "bit-depth.txt", "8")
    np.testing.assert_array_equal(
        read_image(tmp_path / "a.png"), read_image(tmp_path / "plain.png")
    )


def test_a_hot_pixel_does_not_pass_for_16_bits(tmp_path):
    values = np.full((64, 96), 682, np.uint16)
    values[0, 0] = 65535
    Image.fromarray(values).save(path := tmp_path / "a.png")
    with pytest.raises(InputError, match="bit-depth"):
        read_image(path)
    (tmp_path / "bit-depth.txt").write_text("10")
    assert read_image(path)[0, :2, 0].tolist() == [255, 170]
