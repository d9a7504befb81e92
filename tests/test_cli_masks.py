"""`physaug augment` changes no mask, and skips no photo in silence."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from physaug_cuda.cli.looks import Look, look
from tests.cli_support import command, contents, load, photo, save  # noqa: F401

SRC, DST = Path("src"), Path("dst")
SIZE = (320, 240)


def ids(count=3):
    image = Image.new("L", SIZE)
    corners = np.random.default_rng(0).integers(200, size=(count, 2))
    for value, (x, y) in enumerate(corners[1:], start=1):
        ImageDraw.Draw(image).ellipse((x, y, x + 90, y + 50), value)
    return image


def palette(count=3):
    image = ids(count)
    image.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
    return image


def as_jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG")
    return load(file)


def speck():
    image = Image.new("L", (1000, 1000))
    image.putpixel((500, 502), 1)
    return image


COLOURS = palette(8).convert("RGB")
BINARY = ids(2).point(lambda value: 255 * value)
PHOTO, GREY, DEEP = (photo(mode, size=SIZE) for mode in ("RGB", "L", "I;16"))
EXACT = {
    "ids": ids(),
    "many ids": ids(40),
    "palette": palette(21),
    "colours": COLOURS,
    "opaque colours": COLOURS.convert("RGBA"),
    "instances": Image.fromarray(np.asarray(ids(9)).astype(np.uint16) * 1001),
    "binary": BINARY,
    "bilevel": BINARY.convert("1"),
    "speckled": Image.fromarray(np.random.default_rng(0).integers(3, size=(9, 9), dtype=np.uint8)),
    "one pixel": speck(),
}


def outcomes(physaug, files, *options):
    """What became of each file, after a check that the terminal said so."""
    for name, image in files.items():
        save(SRC / name, image)
    outcome = physaug("augment", SRC, DST, "--seed", 0, *options)
    before, after, became = contents(SRC), contents(DST), []
    for name in files:
        if name not in after:
            assert (outcome.status, f"src/{name}" in outcome.err) == (1, True)
            became.append("failed")
        else:
            assert (Path(name).name in outcome.out) or after[name] != before[name]
            became.append("copied" if after[name] == before[name] else "augmented")
    return became


@pytest.mark.parametrize("kind", EXACT)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exact_masks_need_no_name_and_no_partner(physaug, kind, suffix):
    files = {"a.jpg": PHOTO, f"x/b.{suffix}": EXACT[kind]}
    assert outcomes(physaug, files) == ["augmented", "copied"]


@pytest.mark.parametrize(
    ("photo_name", "mask_name", "mask"),
    [
        ("images/a.jpg", "masks/a.jpg", BINARY),
        ("images/a.jpg", "Masks/other.jpg", COLOURS),
        ("images/a.jpg", "masks/a.png", COLOURS.resize((300, 200))),
        ("images/val/a.jpg", "mask_images/val/b.jpg", BINARY),
        ("x/01.jpg", "y/01_L.png", COLOURS.resize((300, 200))),
        ("x/a.jpg", "y/a.jpg", BINARY),
        ("x/a.jpg", "y/a.png", Image.new("L", SIZE)),
        ("a_jpg.rf.1f.jpg", "a_jpg.rf.1f_mask.png", Image.new("L", SIZE)),
        ("rgb/img_01.jpg", "depth/depth_01.png", GREY),
        ("rgb/a.jpg", "alpha/a.png", GREY),
        ("frame-01.color.jpg", "frame-01.depth.png", DEEP),
        ("leftImg8bit/ulm_01_leftImg8bit.png", "disparity/ulm_01_disparity.png", DEEP),
        ("left/a.jpg", "depth_maps/a.tif", photo("F")),
    ],
)
def test_other_labels_are_known_by_name_or_partner(physaug, photo_name, mask_name, mask):
    assert outcomes(physaug, {photo_name: PHOTO, mask_name: mask}) == ["augmented", "copied"]


@pytest.mark.parametrize(
    "files",
    [
        {"with_mask/1.jpg": PHOTO, "without_mask/1.jpg": PHOTO, "mask-wearing.png": PHOTO},
        {"segmentation/images/1.png": GREY, "segmentation/raw/2.png": GREY, "damask/3.png": GREY},
        {"normal/1.png": GREY, "pneumonia/1.png": GREY, "flowers/1.jpg": PHOTO},
        {"visible/1.jpg": PHOTO, "infrared/1.png": GREY},
        {"day/1.png": PHOTO, "night/1.png": PHOTO.point(lambda value: value // 8)},
        {"train/1.png": DEEP, "val/1.png": DEEP},
        {"x/a.png": Image.new("RGB", SIZE, "gray"), "y/a.png": Image.new("RGB", SIZE, "teal")},
        {f"{side}.png": photo(size=(side, side)) for side in (1, 2, 3, 8)},
        {"ramp.png": Image.linear_gradient("L").resize((64, 1000)), "a.gif": PHOTO},
    ],
)
def test_photos_that_have_something_of_a_mask_are_augmented(physaug, files):
    assert set(outcomes(physaug, files)) == {"augmented"}


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"{folder}/1.jpg", PHOTO) for folder in ("mask", "normals", "flow")),
        ("depth/2.png", GREY),
        ("x/1.png", DEEP),
    ],
)
def test_a_doubtful_file_fails_until_it_is_settled(physaug, name, image):
    files = {"face/1.jpg": PHOTO, name: image}
    assert outcomes(physaug, files) == ["augmented", "failed"]
    assert outcomes(physaug, files, "--overwrite", "--masks", name)[1] == "copied"
    assert outcomes(physaug, files, "--overwrite", "--photos", name)[1] == "augmented"


@pytest.mark.parametrize("pattern", ["y", "y/", "x/y", "*.png", "b.png", "src/x", "./src/x/y/b.*"])
def test_patterns_overrule_either_way(physaug, pattern):
    files = {"yy/a.bmp": COLOURS, "x/y/b.png": COLOURS}
    assert outcomes(physaug, files, "--photos", pattern) == ["copied", "augmented"]
    options = ("--overwrite", "--masks", pattern, "--photos", "*")
    assert outcomes(physaug, files, *options) == ["augmented", "copied"]


def test_each_copy_of_a_photo_has_its_mask(physaug):
    for name in "JPEGImages/a.jpg", "b.jpg":
        save(SRC / name)
    for name in "SegmentationClass/a.png", "b_mask.png":
        mask = save(SRC / name, palette()).read_bytes()
    assert physaug("augment", SRC, DST, "--copies", 2).status == 0
    written = contents(DST)
    for copy in 1, 2:
        assert written.pop(f"SegmentationClass/a_{copy}.png") == mask
        assert written.pop(f"b_{copy}_mask.png") == mask
    assert written.keys() == {"JPEGImages/a_1.jpg", "JPEGImages/a_2.jpg", "b_1.jpg", "b_2.jpg"}


def test_src_may_be_the_folder_of_masks(physaug):
    save(Path("masks/a.jpg"), BINARY)
    physaug("augment", "masks", DST)
    assert contents(DST) == contents(Path("masks"))


def test_a_mask_named_alone_is_augmented_only_on_request(physaug):
    source = save(Path("a.png"), ids())
    outcome = physaug("augment", source, DST)
    assert (outcome.status, "--photos" in outcome.err, contents(DST)) == (1, True, {})
    assert physaug("augment", source, DST, "--photos", "*", "--seed", 0).status == 0
    assert len(load(DST / "a.png").getcolors()) > 3


def test_real_masks_and_night_photos(physaug, data):
    truth = data / "annotations" / "cityscapes" / "gtFine"
    physaug("augment", truth, DST)
    assert contents(DST).items() <= contents(truth).items()
    assert len(contents(DST)) == 4
    for path in sorted((data / "weather" / "test" / "night").glob("*.jpg"))[::10]:
        image = load(path)
        dark = image.point(lambda value: value // 8)
        assert max(map(look, (image, dark, as_jpeg(dark)))) < Look.DRAWN
        assert max(map(look, (dark.convert("L"), image.quantize(method=2)))) < Look.REGIONS
