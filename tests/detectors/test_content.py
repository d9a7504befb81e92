"""Whatever is cached, resumed or reused is known by its content, and not by its name or size."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from PIL import Image

from detectors import InputError, evaluate, load_config, open_dataset, train
from detectors.cli import main
from detectors.config.loading import as_yaml
from detectors.data import content
from detectors.data.images import read_image, read_sample
from detectors.data.toy import write_toy
from detectors.evaluation.corruptions import Corrupted
from detectors.files.writing import claimed
from detectors.training import inputs
from tests.detectors.study.support import SHRUNK, write_study
from tests.detectors.tiny import tiny

FOG = ["--corruptions", "fog", "--severities", "1"]


def run(*words):
    return main(list(map(str, words)))


@pytest.fixture
def bitmaps(few_images, tmp_path):
    """Their files keep their lengths, whatever they show."""
    data = shutil.copytree(few_images, tmp_path / "data")
    for path in list(data.rglob("*.jpg")):
        Image.open(path).save(path.with_suffix(".bmp"))
        path.unlink()
    return data


def repaint(*paths):
    """Other pixels under the same name, size and date."""
    for path in paths:
        before = path.stat()
        Image.fromarray(255 - read_image(path)).save(path)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_is_read_once_until_it_changes(bitmaps, monkeypatch):
    paths, read, reads = sorted(bitmaps.rglob("*.bmp")), content._read_digest, []
    monkeypatch.setattr(content, "_read_digest", lambda path: reads.append(path) or read(path))
    first = content.file_digests(paths)
    monkeypatch.setattr(content, "_SETTLED_SECONDS", 0)
    assert content.file_digests(paths) == content.file_digests(paths) == first
    assert len(reads) == 2 * len(paths)  # files that were just written are not remembered
    time.sleep(0.02)
    repaint(paths[3])
    changed = [x != y for x, y in zip(first, content.file_digests(paths), strict=True)]
    assert (np.flatnonzero(changed).tolist(), len(reads)) == ([3], 2 * len(paths) + 1)


def test_shared_files_differ_in_no_byte(tmp_path):
    contents = {"a": bytes(20_000), "copy": bytes(20_000), "near": b"x" + bytes(19_999), "b": b""}
    for name, own in contents.items():
        (tmp_path / name).write_bytes(own)
    paths = [tmp_path / name for name in ("copy", "near", "b", "missing")]
    assert content.shared_files(paths, [tmp_path / "a", tmp_path / "gone"]) == paths[:1]


def test_corrupt_rewrites_every_copy_of_a_replaced_image(bitmaps, tmp_path):
    out = tmp_path / "out"
    assert run("corrupt", bitmaps, out, *FOG, "--workers", 0) == 0
    repaint(bitmaps / "images/val/val_0002.bmp")
    assert run("corrupt", bitmaps, out, "--corruptions", "contrast", "--severities", 2) == 0
    for sample in open_dataset(bitmaps).split("val"):
        copy = read_image(out / f"fog/1/{sample.name}.png")
        assert np.array_equal(copy, Corrupted("fog", 1)(sample))


@pytest.mark.parametrize("replaced", ["data/images/val/val_0002.bmp", "styles/2.png"])
def test_water_rewrites_what_a_replaced_image_or_style_made(replaced, bitmaps, tmp_path):
    (tmp_path / "styles").mkdir()
    for k in range(8):
        Image.new("RGB", (8, 8), (30 * k, 20, 200)).save(tmp_path / f"styles/{k}.png")
    options = "--engine", "colour", "--styles", tmp_path / "styles", "--workers", 0
    assert run("water", bitmaps, tmp_path / "again", *options) == 0
    repaint(tmp_path / replaced)
    for name in ("again", "fresh"):
        assert run("water", bitmaps, tmp_path / name, *options) == 0
    again, fresh = (open_dataset(tmp_path / name).splits for name in ("again", "fresh"))
    for split, samples in fresh.items():
        np.testing.assert_equal([*map(read_sample, again[split])], [*map(read_sample, samples)])


def test_stored_copies_of_other_images_are_refused(trained_run, bitmaps, tmp_path):
    assert run("corrupt", bitmaps, tmp_path / "out", *FOG, "--workers", 0) == 0
    options = {"corruptions": "fog", "severities": [1], "stored": tmp_path / "out"}
    moved = bitmaps.rename(tmp_path / "moved")
    evaluate(trained_run, data=moved, out=tmp_path / "report", **options)
    repaint(moved / "images/val/val_0004.bmp")
    with pytest.raises(InputError, match=r"val_0004\.png is no copy of"):
        evaluate(trained_run, data=moved, out=tmp_path / "report", **options)


def test_kept_scores_are_not_those_of_other_pixels(trained_run, bitmaps, tmp_path):
    def score():
        return evaluate(trained_run, data=bitmaps, split="train", out=tmp_path)["summary"]["clean"]

    before = score()
    repaint(*bitmaps.rglob("*.bmp"))
    assert score() < before - 0.3


def test_a_run_does_not_resume_on_other_pixels(bitmaps, tmp_path):
    train(config := tiny("yolo", bitmaps, {"train.max_steps": 1}), tmp_path / "run")
    repaint(bitmaps / "images/train/train_0001.bmp")
    with pytest.raises(InputError, match="other images or labels"):
        train(config, tmp_path / "run")


def test_a_run_does_not_stand_for_one_from_other_weights(trained_run, few_images, tmp_path):
    start = shutil.copy(trained_run / "last.pt", tmp_path / "start.pt")
    config = load_config(trained_run / "config.yaml", {"weights": start, "train.max_steps": 1})
    first = train(config, tmp_path / "run")
    shutil.copy(trained_run / "best.pt", start)
    with pytest.raises(InputError, match=r"start\.pt has changed"):
        train(config, tmp_path / "run")
    start.unlink()
    assert train(config, tmp_path / "run") == first


def test_an_interrupted_rewrite_is_not_read(bitmaps, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    commands = [("water", bitmaps, tmp_path / "w"), ("corrupt", bitmaps, tmp_path / "c", *FOG)]
    assert [run(*x, "--workers", 0) for x in commands] == [0, 0]
    repaint(*bitmaps.rglob("*.bmp"))
    monkeypatch.setattr("detectors.data.copies._write", interrupt)
    assert [run(*x, "--workers", 0) for x in commands] == [130, 130]
    assert not (tmp_path / "c/annotations.json").exists()
    with pytest.raises(InputError, match="not finished"):
        open_dataset(tmp_path / "w")


def test_studies_that_share_a_cache_or_a_folder(trained_run, bitmaps, tmp_path, capsys):
    other, weights = shutil.copytree(bitmaps, tmp_path / "other"), tmp_path / "start.pt"
    repaint(*other.rglob("*.bmp"))
    shutil.copy(trained_run / "last.pt", weights)
    settings = {"weights": str(weights), "train.rate": 1e-9, "train.max_steps": 1}
    test = {"corruptions": "pixelate", "severities": [1]}
    config = str(trained_run / "config.yaml")
    file = write_study(tmp_path, config=config, settings=settings, test=test)

    def study(data, out):
        cache = tmp_path / "cache"
        return run("study", file, "--data", data, "--out", tmp_path / out, "--cache", cache)

    assert study(bitmaps, "a") == study(other, "b") == 0
    a, b = (json.loads((tmp_path / x / "results/plain-seed0.json").read_text()) for x in "ab")
    assert b["summary"]["corruption_mpc"] < a["summary"]["corruption_mpc"] - 0.3
    assert {x.stat().st_mode & 0o077 for x in (tmp_path / "cache").iterdir()} == {0}
    assert study(other, "a") == 2
    assert "data.content" in capsys.readouterr().err
    shutil.copy(trained_run / "best.pt", weights)
    assert study(bitmaps, "a") == 2
    assert "start.pt has changed" in capsys.readouterr().err


def test_an_old_result_cannot_vouch_for_uncompressed_images(bitmaps, tmp_path, capsys):
    file, out = write_study(tmp_path, settings=SHRUNK | {"data": str(bitmaps)}), tmp_path / "out"
    assert run("study", file, "--out", out) == 0
    result = json.loads((path := out / "results/plain-seed0.json").read_text())
    del result["data"]["content"], result["files"], result["problems"]
    path.write_text(json.dumps(result | {"format_version": 1}))
    assert run("study", file, "--out", out) == 2
    assert "--report-only" in capsys.readouterr().err
    assert run("study", file, "--out", out, "--report-only") == 0


@pytest.mark.parametrize("copy", [os.symlink, os.link, shutil.copy])
def test_validating_on_a_copy_of_a_training_image_must_be_asked_for(copy, bitmaps):
    (leaked := bitmaps / "images/val/val_0001.bmp").unlink()
    copy(bitmaps / "images/train/train_0005.bmp", leaked)
    with pytest.raises(InputError, match=r"1 images of val are also in train.*val_0001"):
        inputs.resolve(tiny("yolo", bitmaps))
    assert inputs.resolve(tiny("yolo", bitmaps, {"eval.split": "val"}))[0].eval.split == "val"
    (copied := bitmaps.parent / "copied.yaml").write_text(
        as_yaml(tiny("yolo", "toy", {"eval.split": "val"}))
    )
    with pytest.raises(InputError, match="also in train"):
        inputs.resolve(load_config(copied, {"data": str(bitmaps)}))


def test_no_copy_of_a_held_out_image_is_trained_on(tmp_path):
    data = write_toy(tmp_path, train=12, val=0, size=32)
    for path in list(data.glob("*/train/*")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    _, dataset = inputs.resolve(tiny("yolo", data, {"train.holdout": 0.25}))
    held, trained = ({x.path.read_bytes() for x in dataset.split(y)} for y in ("holdout", "train"))
    assert (held & trained, len(held | trained)) == (set(), 12)


def test_of_two_jobs_that_claim_a_new_folder_at_once_one_is_refused(tmp_path):
    def claim(engine):
        together.wait()
        try:
            with claimed(tmp_path / str(turn), {"engine": engine}):
                return True
        except InputError:
            return False

    together = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        for turn in range(50):  # noqa: B007
            assert sum(pool.map(claim, ["optics", "colour"])) == 1
