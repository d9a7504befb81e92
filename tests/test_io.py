"""The file handling that both commands share."""

import errno
import io
import os
import resource
import threading
import zipfile
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageOps

from physaug_cuda import io as files
from physaug_cuda.io import InputError, atomically, attempt, failures, in_threads, open_image, walk

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8))


@contextmanager
def files_of_at_most(size):
    """As on a full disk, the write that passes the limit is cut short, and the next one fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("content", [b"", b"whole"])
def test_a_file_appears_only_once_it_is_whole(tmp_path, durable, content):
    path = tmp_path / "new" / "a.txt"
    with atomically(path, durable=durable) as hidden:
        hidden.write_bytes(content)
        assert (hidden.name[0], hidden.suffix, path.exists()) == (".", ".txt", False)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (content, [path])
    (tmp_path / "usual").touch()
    assert path.stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def write():
        with atomically(path) as hidden:
            hidden.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
@pytest.mark.parametrize("missing", [1, 2000])
def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, suffix, missing):
    path = tmp_path / f"a{suffix}"
    NOISE.save(path)
    old = path.read_bytes()
    with (
        pytest.raises(OSError, match="too large") as error,
        files_of_at_most(len(old) - missing),
        atomically(path) as hidden,
    ):
        NOISE.save(hidden)
    assert (error.value.errno, error.value.filename) == (errno.EFBIG, str(path))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old, [path])


def test_a_folder_is_made_or_refused(tmp_path):
    files.require_writable(tmp_path / "a" / "b")
    assert list((tmp_path / "a" / "b").iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file/b"):
        files.require_writable(tmp_path / "file" / "b")


def test_a_walk_is_sorted_and_accounts_for_everything(tmp_path):
    top = tmp_path / "top"
    for name in "z", "b/2", "b/1", "._z", ".git/x", "__MACOSX/x", "../store/y":
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    for link, target in {"b/circle": "..", "gone": "nowhere", "linked": "../store"}.items():
        (top / link).symlink_to(target)
    tree = walk(top)
    assert tree.files == [top / name for name in ("b/1", "b/2", "gone", "linked/y", "z")]
    assert (tree.hidden, list(tree.unreadable)) == (3, [top / "gone"])
    assert tree.folders == set(map(files.identity, (top, top / "b", tmp_path / "store")))


def test_a_walk_names_a_folder_that_it_cannot_list(tmp_path, monkeypatch):
    def deny(_):  # modes alone would not stop root
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", deny)
        assert walk(tmp_path).unreadable == {tmp_path: "Permission denied"}


@pytest.mark.parametrize("name", ["missing.png", "empty.png", "cut.png", "pipe.png", "other.ico"])
def test_an_unreadable_image_is_named(tmp_path, name):
    (tmp_path / "empty.png").touch()
    NOISE.save(tmp_path / "other.ico")
    NOISE.save(tmp_path / "cut.png")
    os.truncate(tmp_path / "cut.png", 3000)
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(InputError, match=name), open_image(tmp_path / name) as image:
        image.load()


@pytest.mark.parametrize("orientation", range(2, 9))
def test_turns_are_pillows_and_can_be_undone(orientation):
    stored = NOISE.copy()
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = stored.transpose(files.TO_UPRIGHT[orientation])
    assert np.array_equal(upright, ImageOps.exif_transpose(stored))
    assert np.array_equal(upright.transpose(files.TO_STORED[orientation]), stored)


def test_each_bad_item_is_reported_once_and_the_rest_are_done():
    done = []

    def work(number):
        if number % 3 == 0:
            raise InputError(f"bad {number % 2}")
        done.append(number)

    attempts = in_threads(partial(attempt, work), range(200), 3)
    assert list(failures(attempts, "", 200)) == ["bad 0", "bad 1"]
    assert sorted(done) == [number for number in range(200) if number % 3]


def test_results_keep_their_order():
    stop = threading.Event()
    assert list(in_threads(str, range(500), 4, stop)) == list(map(str, range(500)))
    assert not stop.is_set()


def test_any_other_error_ends_the_job_and_tells_long_items_to_stop():
    stop, told = threading.Event(), []

    def work(number):
        if number == 0:
            raise OSError(errno.ENOSPC, "full")
        told.append(stop.wait(30))

    with pytest.raises(OSError, match="full"):
        list(in_threads(partial(attempt, work), range(1000), 2, stop))
    assert all(told)
    assert len(told) < 100


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (InputError("a\nb" + "x" * 10**6 + " is bad"), 2, "x is bad"),
        (OSError(errno.ENOSPC, "No space", "out.png"), 2, "out.png: No space"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_command_ends_with_one_short_line(capsys, error, status, words):
    def command():
        raise error

    assert files.run_command("program", command) == status
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), words in err, len(err) < 1000) == ("", 1, True, True)


def archived(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def test_an_archive_with_a_flipped_bit_is_refused():
    weights = torch.rand(1000)
    data = bytearray(archived(weights))
    assert torch.equal(files.load_archive(io.BytesIO(data)), weights)
    data[data.index(weights.numpy().tobytes()) + 100] ^= 1
    with pytest.raises(zipfile.BadZipFile):
        files.load_archive(io.BytesIO(data))


def test_the_format_without_checksums_is_read_only_on_request():
    data = archived([1, 2], _use_new_zipfile_serialization=False)
    assert files.load_archive(io.BytesIO(data), unchecked_format=True) == [1, 2]
    with pytest.raises(zipfile.BadZipFile):
        files.load_archive(io.BytesIO(data))


def test_an_archive_may_not_name_code():
    with pytest.raises(Exception, match=r"[Ww]eights.only"):
        files.load_archive(io.BytesIO(archived(os.getcwd)))


def test_plain_tensors():
    one = torch.ones(1)
    assert files.is_plain_tensor(one)
    others = [1.0, one.expand(10**12), one.to_sparse(), one.cfloat(), one.to("meta")]
    assert not any(map(files.is_plain_tensor, others))
