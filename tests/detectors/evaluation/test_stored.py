from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from detectors.data.coco_results import read_truth
from detectors.evaluation.corruptions import Corrupted
from detectors.evaluation.stored import LABELS, Stored, write_corruptions
from physaug_cuda.io import InputError
from tests.detectors.evaluation.support import make_dataset, make_pixels


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def test_workers_write_the_pixels_that_are_made_on_the_fly(dataset, out):
    names = ["impulse_noise", "frost"]
    assert write_corruptions(dataset, "val", out, names, [2], workers=2) == []
    for name in names:
        for sample in dataset.split("val"):
            assert np.array_equal(Stored(out, name, 2)(sample), Corrupted(name, 2)(sample))


def test_the_labels_describe_each_folder(dataset, out):
    write_corruptions(dataset, "val", out, "contrast", [1], workers=0)
    labels = read_truth(out / LABELS)
    assert labels.classes == dataset.classes
    for copy, sample in zip(labels.split("val"), dataset.split("val"), strict=True):
        assert (out / "contrast" / "1" / copy.path).is_file()
        for field in ("size", "boxes", "labels", "areas", "crowd"):
            assert np.array_equal(getattr(copy, field), getattr(sample, field))


def test_a_folder_takes_more_corruptions_but_no_other_split(dataset, out):
    dataset.splits["test"] = dataset.splits["val"]
    write_corruptions(dataset, "val", out, "contrast", [1], workers=0)
    write_corruptions(dataset, "val", out, "pixelate", [2], workers=0)
    assert len(list(out.rglob("*.png"))) == 6
    with pytest.raises(InputError, match="split 'val', not 'test'"):
        write_corruptions(dataset, "test", out, "contrast", [1])
    with pytest.raises(InputError, match="copy of the split 'val'"):
        Stored(out, "contrast", 1).files("test", dataset.split("test"))


def test_cityscapes_c_is_found_by_city_and_file(tmp_path, out):
    name = "lindau/lindau_000000_000019"
    (sample,) = make_dataset(tmp_path, [f"leftImg8bit/val/{name}_leftImg8bit"]).split("val")
    save(out / "fog" / "1" / f"{name}_leftImg8bit.png", make_pixels(seed=9))
    assert np.array_equal(Stored(out, "fog", 1)(replace(sample, name=name)), make_pixels(seed=9))


def test_one_file_does_not_stand_for_two_images(tmp_path, out):
    samples = make_dataset(tmp_path, ["north/a", "south/a"]).split("val")
    save(out / "fog" / "1" / "a.png", make_pixels())
    with pytest.raises(InputError, match="could be the copy of"):
        Stored(out, "fog", 1).files("val", samples)


def test_a_copy_of_another_size_is_refused(dataset, out):
    save(out / "fog" / "1" / "a.png", make_pixels((24, 32)))
    with pytest.raises(InputError, match=r"fog/1/a\.png is 32×24"):
        Stored(out, "fog", 1)(dataset.split("val")[0])
