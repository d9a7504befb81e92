"""`physaug augment` on trees: names, seeds, and that nothing is ever lost."""

import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.cli_support import assert_refused, command, contents, load, photo, save  # noqa: F401
from tests.test_io import files_of_at_most

SRC, DST = Path("src"), Path("dst")
NAMES = {"a.jpg", "a.png", "a_1.jpg", "UP.JPG", "two words/道路 é.png", "x/y/a.png"}


@pytest.fixture
def tree(physaug):
    for name in NAMES:
        save(SRC / name)


def test_keeps_paths_and_leaves_out_what_is_no_image(physaug, tree):
    for name in ("._a.jpg", ".DS_Store", "a.txt"):
        (SRC / name).write_text("no image")
    outcome = physaug("augment", SRC, DST)
    assert (outcome.status, outcome.err) == (0, "")
    assert contents(DST).keys() == NAMES
    assert "Left out: 2 hidden, 1 .txt" in outcome.out
    assert (DST / "a.jpg").stat().st_mode == (SRC / "a.jpg").stat().st_mode


def test_every_copy_has_its_own_name_and_draw(physaug, tree):
    assert physaug("augment", SRC, DST, "--copies", 11, "--seed", 0).status == 0
    written = contents(DST)
    assert {"a_1.jpg", "a_11.jpg", "a_1_1.jpg", "a_1.png"} <= written.keys()
    assert len(set(written.values())) == 11 * len(NAMES)


def test_the_printed_seed_repeats_the_files_whatever_else_changes(physaug, tree, monkeypatch):
    seed = int(re.search(r"--seed (\d+)", physaug("augment", SRC, DST, "--workers", 1).out)[1])
    save(SRC.rename("moved") / "0.png")
    monkeypatch.setenv("RANK", "3")
    physaug("augment", "moved", "again", "--seed", seed, "--workers", 5)
    assert contents(DST).items() < contents(Path("again")).items()
    physaug("augment", "moved", "other", "--seed", seed + 2**32)
    assert not contents(DST).items() & contents(Path("other")).items()


def test_one_file_goes_to_a_folder_or_a_name(physaug, tree):
    for destination in ("dst", "dst/b.jpg", "dst/c.png"):
        assert physaug("augment", SRC / "a.jpg", destination, "--seed", 1).status == 0
    assert contents(DST)["a.jpg"] == contents(DST)["b.jpg"]
    assert load(DST / "c.png").format == "PNG"


def test_follows_links_but_not_in_circles(physaug):
    save(Path("store/a.png"))
    SRC.mkdir()
    (SRC / "linked").symlink_to("../store")
    (SRC / "loop").symlink_to(".")
    (SRC / "gone").symlink_to("nowhere")
    outcome = physaug("augment", SRC, DST)
    assert list(contents(DST)) == ["linked/a.png"]
    assert outcome.status == 1
    assert "src/gone" in outcome.err


@pytest.mark.parametrize(
    ("source", "destination", "links"),
    [
        ("src", "src", {}),
        ("src", "src/new/out", {}),
        ("src", "dst", {"dst": "src"}),
        ("src", "dst", {"dst/x": "../src"}),
        ("src", "dst", {"dst/a.png": "../src/a.jpg"}),
        ("picked", "src", {"picked/a.png": "../src/a.png"}),
        ("src/a.png", "src/a.png", {}),
        ("src/a.png", "src", {}),
        ("src/a.png", "src/new/../a.png", {}),
    ],
)
def test_never_writes_over_or_among_its_input(physaug, tree, source, destination, links):
    for link, target in links.items():
        Path(link).parent.mkdir(exist_ok=True)
        Path(link).symlink_to(target)
    before = contents(SRC)
    assert_refused(physaug("augment", source, destination, "--overwrite"), "Choose")
    assert contents(SRC) == before


def test_existing_files_are_replaced_only_on_request(physaug, tree):
    physaug("augment", SRC, "whole", "--seed", 1)
    DST.mkdir()
    (DST / "a.png").write_bytes(b"mine")
    assert_refused(physaug("augment", SRC, DST), "dst/a.png already exists")
    assert contents(DST) == {"a.png": b"mine"}
    assert_refused(physaug("augment", SRC, DST, "--seed", 1, "--skip-existing"), "dst/a.png")
    assert contents(DST) == {"a.png": b"mine"}
    physaug("augment", SRC, DST, "--seed", 1, "--overwrite")
    assert contents(DST) == contents(Path("whole"))


def test_a_full_disk_stops_the_run_and_spoils_no_file(physaug, tree, monkeypatch):
    physaug("augment", SRC, DST)
    before = contents(DST)

    def fill_up(self, path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Image.Image, "save", fill_up)
    outcome = physaug("augment", SRC, DST, "--overwrite", "--workers", 1)
    assert (outcome.status, outcome.err.count("No space left")) == (1, 1)
    assert contents(DST) == before


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp"])
def test_a_file_that_only_nearly_fits_is_not_left_cut_short(physaug, suffix):
    source = save(SRC / f"a.{suffix}", photo(size=(200, 200)))
    physaug("augment", SRC, "whole", "--seed", 0)
    with files_of_at_most(Path("whole", source.name).stat().st_size - 10):
        outcome = physaug("augment", SRC, DST, "--seed", 0)
    assert (outcome.status, contents(DST)) == (1, {})
    assert f"dst/{source.name}" in outcome.err


def test_an_unwritable_destination_is_one_error(physaug, tree, monkeypatch):
    def deny(**_):  # modes alone would not stop root
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", deny)
    assert_refused(physaug("augment", SRC, DST), "cannot write to dst: Permission denied")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing", "dst"], "missing: No such file"),
        (["empty", "dst"], "files in empty"),
        (["src", ""], "the path is empty"),
        (["src/x", "src/a.jpg"], "is not a folder"),
        (["src/x", "src/a.jpg/out"], "cannot write to"),
        (["src/a.jpg", "a.heic"], "names none of"),
        (["src", "dst", "--copies", "0"], "1 or more"),
        (["src", "dst", "--quality", "101"], "from 1 to 100"),
        (["src", "dst", "--set", "sigam=1"], "Did you mean 'sigma'"),
        (["src", "dst", "--masks", "labels"], "matches no image"),
        (["src", "dst", "--set", "mix"], "NAME=VALUE"),
        (["src", "dst", "--set", "mix=0,2"], "within 0..1"),
    ],
)
def test_a_mistake_is_one_line(physaug, tree, arguments, words):
    Path("empty").mkdir()
    assert_refused(physaug("augment", *arguments), words)
    assert not DST.exists()


def test_ctrl_c_leaves_only_whole_files(tmp_path):
    source, out = save(tmp_path / "a.png", photo(size=(640, 480))), tmp_path / "out"
    line = [sys.executable, "-m", "physaug_cuda", "augment", source, out, "--copies", "5000"]
    # A shell's background jobs inherit an ignored SIGINT, but a handled one starts as the default.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    try:
        while process.poll() is None and not (out / "a_2.png").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=10)
    finally:
        process.kill()
    assert process.returncode == 130
    assert re.fullmatch(r"physaug: interrupted after \d+ files.* --skip-existing.\n", err)
    assert all(load(path).size == (640, 480) and path.suffix == ".png" for path in out.iterdir())


def test_real_photos(physaug, data):
    assert physaug("augment", data / "road", DST).status == 0
    sizes = {path.name: load(path).size for path in (data / "road").glob("*.jpg")}
    assert {path.name: load(path).size for path in DST.iterdir()} == sizes != {}
