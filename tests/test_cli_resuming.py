"""`physaug augment --skip-existing` keeps a file only if it is the right one."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from physaug_cuda.cli import work
from tests.cli_support import assert_refused, command, contents, load, photo, save  # noqa: F401

SRC, DST = Path("src"), Path("dst")
RUN = ("augment", SRC, DST, "--copies", 2, "--seed", 1)


@pytest.fixture(params=["stamped", "unstamped"])
def whole(request, physaug, monkeypatch):
    """The files of a whole run, of which DST lacks two. Those of 0.1.0 have no stamps."""

    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "not on this file system")

    if request.param == "unstamped":
        monkeypatch.setattr(os, "setxattr", unsupported)
    for name in "a.bmp", "b.jpg", "c.png":
        save(SRC / name)
    save(SRC / "masks/a.bmp", Image.new("L", (40, 24)))
    physaug(*RUN)
    written = contents(DST)
    for name in "a_2.bmp", "c_1.png":
        (DST / name).unlink()
    return written


def test_a_run_is_finished_and_its_files_are_untouched(physaug, whole):
    before = (DST / "b_1.jpg").stat()
    shutil.copytree(SRC.rename("old"), SRC)  # other files, with the same content
    outcome = physaug(*RUN, "--skip-existing")
    assert (outcome.status, contents(DST)) == (0, whole)
    assert "Kept 6" in outcome.out
    assert (DST / "b_1.jpg").stat().st_ino == before.st_ino


@pytest.mark.parametrize(
    "other",
    [
        ("--seed", 2),
        ("--preset", "paper"),
        ("--set", "mix=0.1"),
        ("--quality", 80),
        ("--masks", "b.jpg"),
        ("--photos", "masks"),
    ],
)
def test_other_options_are_refused_before_anything_is_added(physaug, whole, other):
    before = contents(DST)
    assert_refused(physaug(*RUN, *other, "--skip-existing"), "--overwrite")
    assert contents(DST) == before


@pytest.mark.parametrize("name", ["a.bmp", "masks/a.bmp"])
def test_a_replaced_source_is_noticed_although_its_size_and_date_are_the_same(physaug, whole, name):
    before = (SRC / name).stat()
    save(SRC / name, load(SRC / name).point(lambda value: value ^ 64))
    os.utime(SRC / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_refused(physaug(*RUN, "--skip-existing"), "a_1.bmp")


@pytest.mark.parametrize("damage", ["cut", "swapped"])
def test_a_changed_output_is_noticed(physaug, whole, damage):
    if damage == "cut":
        os.truncate(DST / "b_1.jpg", 700)
    else:
        (DST / "b_2.jpg").replace(DST / "b_1.jpg")
    assert_refused(physaug(*RUN, "--skip-existing"), "b_1.jpg")


def test_the_right_image_is_kept_however_it_was_compressed(physaug, whole):
    packed = save(DST / "c_2.png", load(DST / "c_2.png"), compress_level=9).read_bytes()
    assert packed != whole["c_2.png"]
    assert physaug(*RUN, "--skip-existing").status == 0
    assert contents(DST) == whole | {"c_2.png": packed}


def test_the_right_pixels_with_a_position_lose_it(physaug, whole):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    save(DST / "c_2.png", load(DST / "c_2.png"), exif=exif)
    assert physaug(*RUN, "--skip-existing").status == 0
    assert contents(DST) == whole


@pytest.mark.parametrize("whole", ["stamped"], indirect=True)
def test_stamps_give_the_seed_and_spare_the_work(physaug, whole, monkeypatch):
    if "user.physaug" not in os.listxattr(DST / "b_1.jpg"):
        pytest.skip("needs a file system with extended attributes")
    read, names = work.read, []
    monkeypatch.setattr(work, "read", lambda x, *rest: names.append(x.name) or read(x, *rest))
    assert physaug(*RUN[:-2], "--skip-existing").status == 0
    assert contents(DST) == whole
    assert "b.jpg" not in names


@pytest.mark.parametrize("whole", ["unstamped"], indirect=True)
def test_without_stamps_the_seed_is_asked_for(physaug, whole):
    assert_refused(physaug(*RUN[:-2], "--skip-existing"), "--seed")
