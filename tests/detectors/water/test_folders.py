"""The `water` command, and the readers on its source and on what it writes."""

import io
import pickle
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from detectors.cli import main
from detectors.config import WaterConfig
from detectors.data import open_dataset
from detectors.data.copies import ENCODINGS
from detectors.data.images import read_image, read_sample
from detectors.data.toy import write_toy
from detectors.evaluation.evaluate import gather
from detectors.evaluation.scope import Scope
from detectors.training.examples import Examples
from detectors.training.schedule import Draw
from detectors.water.datasets import in_water
from detectors.water.types import SEEN_TYPES, TYPES
from physaug_cuda.io import InputError
from tests.detectors.tiny import tiny

AUTO, OPTICS = WaterConfig(), WaterConfig(engine="optics")
FOLDERS = [("train", f"type{k}", k) for k in SEEN_TYPES]
FOLDERS += [("val", f"val_type{k}", k) for k in TYPES]


def water(*words, workers=0):
    return main(["water", *map(str, words), "--workers", str(workers)])


def water_reader(*arguments):
    return in_water(*arguments).read


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return open_dataset(write_toy(tmp_path_factory.mktemp("source"), train=3, val=2, size=41))


@pytest.fixture(scope="module")
def written(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("written")
    assert water(str(source.root), str(out), workers=2) == 0
    return out


@pytest.fixture
def copy(written, tmp_path):
    return shutil.copytree(written, tmp_path / "copy")


def encoded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **ENCODINGS[".jpg"])
    return np.asarray(Image.open(file))


def test_every_folder_reads_back_with_the_sources_boxes(source, written):
    dataset = open_dataset(written)
    assert (dataset.format, dataset.classes, dataset.problems) == ("urpc", source.classes, [])
    folders = {"train": "train", "val": "val"} | {folder: split for split, folder, _ in FOLDERS}
    assert dataset.splits.keys() == folders.keys()
    for folder, split in folders.items():
        for twin, sample in zip(dataset.split(folder), source.split(split), strict=True):
            assert (twin.name, twin.size) == (sample.name, sample.size)
            assert twin.path.with_suffix(".txt").is_file()
            np.testing.assert_allclose(twin.boxes, sample.boxes, atol=1e-3)
            np.testing.assert_array_equal(twin.labels, sample.labels)
    assert dataset.split("val")[0].path.read_bytes() == source.split("val")[0].path.read_bytes()
    assert read_image(written / "water_types.png").shape[1] > 9 * 256


def test_the_files_hold_what_is_read_on_the_fly_and_auto_reads_them(source, written):
    dataset = open_dataset(written)
    for split, folder, k in FOLDERS:
        sample = dataset.split(split)[1]
        path = written / folder / f"{sample.name}.jpg"
        on_the_fly = water_reader(source, split, AUTO, k)(source.split(split)[1])
        assert np.array_equal(read_image(path), encoded(on_the_fly))
        twins, read, _ = in_water(dataset, split, AUTO, k)
        assert np.array_equal(read(twins[1], 5), read_image(path))
        assert np.array_equal(water_reader(dataset, split, OPTICS, k)(sample), on_the_fly)


def test_a_seed_varies_the_water_and_repeats_after_pickling(source):
    sample, read = source.split("train")[0], water_reader(source, "train", AUTO, 4)
    assert len({read(sample, seed).tobytes() for seed in (None, 0, 1)}) == 3
    assert np.array_equal(pickle.loads(pickle.dumps(read))(sample, 1), read(sample, 1))
    assert np.array_equal(water_reader(source, "train", AUTO, 0)(sample), read_sample(sample))


def test_the_readers_of_all_types_share_one_engine(source, styles):
    config = WaterConfig(engine="colour", styles=[str(styles)])
    readers = [water_reader(source, "train", config, k) for k in SEEN_TYPES]
    assert len({id(read.engine) for read in readers}) == 1
    assert len({read(source.split("train")[0]).tobytes() for read in readers}) == 7


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: shutil.rmtree(path.parent), "type3 lacks 3 of the 3"),
        (lambda path: path.unlink(), "lacks 1 of the 3 images of train, such as train_0001"),
    ],
)
def test_a_bad_type_folder_is_an_error_and_never_the_original(copy, damage, message):
    damage(copy / "type3" / "train_0001.jpg")
    with pytest.raises(InputError, match=message):
        water_reader(open_dataset(copy), "train", AUTO, 3)


def test_a_copy_of_another_size_is_trained_and_tested_with_its_own_boxes(copy):
    for name in ("type3/train_0001", "val_type3/val_0001"):
        Image.new("RGB", (128, 32)).save(copy / f"{name}.jpg")
        (copy / f"{name}.txt").write_text("1 0.5 0.5 0.5 0.5")
    dataset = open_dataset(copy)
    examples = Examples(tiny("yolo", None, {"water.train": True}), dataset)
    image, boxes, _, domain = examples(Draw(index=1, visit=2, seed=0))
    assert (domain, image.shape, boxes.tolist()) == (3, (3, 16, 64), [[16, 4, 48, 12]])

    third = gather(Scope(), dataset, "val", AUTO)["water/3"]
    assert third.samples[1].boxes.tolist() == [[32, 8, 96, 24]]
    assert third.read(third.samples[1]).shape == (32, 128, 3)


def test_it_resumes_but_not_with_another_engine(source, written, copy, styles, capsys):
    lost, kept = "val_type8/val_0001.jpg", copy / "type1/train_0000.jpg"
    (copy / lost).unlink()
    before = kept.stat().st_mtime_ns
    assert water(str(source.root), str(copy), workers=0) == 0
    assert (copy / lost).read_bytes() == (written / lost).read_bytes()
    assert kept.stat().st_mtime_ns == before
    assert water(source.root, copy, "--engine", "colour", "--styles", styles) == 2
    assert "engine 'optics', not 'colour'" in capsys.readouterr().err


def test_a_cut_image_is_named_and_left_out_and_a_turned_one_is_stood_upright(tmp_path, capsys):
    source = write_toy(tmp_path / "source", train=2, val=1, size=64)
    cut, turned = sorted((source / "images/train").iterdir())
    cut.write_bytes(cut.read_bytes()[:-500])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(read_image(turned)).save(turned, exif=exif)
    assert water(str(source), str(tmp_path / "out"), workers=0) == 1
    assert capsys.readouterr().err.count(cut.name) == 1
    dataset = open_dataset(tmp_path / "out")
    for split in ("train", "type7"):
        (sample,) = dataset.split(split)
        assert read_image(sample.path, as_stored=True).shape == read_image(turned).shape


@pytest.mark.parametrize(
    ("types", "message"),
    [([1, 8], "only ever tested on"), ([0], "1 to 7"), ([2, 2], "each once"), ([], "some of")],
)
def test_types_that_cannot_be_trained_on_are_refused(types, message):
    with pytest.raises(InputError, match=message):
        tiny("yolo", None, {"water": {"train": True, "types": types}})
