from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from detectors.data import open_dataset
from detectors.data.coco_json import read_truth
from detectors.data.images import read_sample
from detectors.data.toy import write_toy
from detectors.evaluation.copies import LABELS, StoredCopies, write_corruptions
from detectors.evaluation.corruptions import Corrupted
from detectors.evaluation.scope import select
from physaug_cuda.io import InputError
from tests.detectors.evaluation.support import make_dataset, make_pixels


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def read_copy(out, sample, corruption="fog", severity=1):
    (copy,) = StoredCopies(out, "val", [sample]).under(corruption, severity)
    return read_sample(copy)


def test_workers_write_the_pixels_that_are_made_on_the_fly(dataset, out):
    names = ["impulse_noise", "frost"]
    assert write_corruptions(dataset, "val", out, select(names, [2]), workers=2) == []
    for name in names:
        for sample in dataset.split("val"):
            assert np.array_equal(read_copy(out, sample, name, 2), Corrupted(name, 2)(sample))


def test_the_labels_describe_each_folder(dataset, out):
    write_corruptions(dataset, "val", out, [("contrast", 1)], workers=0)
    labels = read_truth(out / LABELS)
    assert labels.classes == dataset.classes
    for copy, sample in zip(labels.split("val"), dataset.split("val"), strict=True):
        assert (out / "contrast" / "1" / copy.path).is_file()
        for field in ("size", "boxes", "labels", "areas", "crowd"):
            assert np.array_equal(getattr(copy, field), getattr(sample, field))


def test_a_folder_takes_more_corruptions_but_no_other_split(dataset, out):
    dataset.splits["test"] = dataset.splits["val"]
    write_corruptions(dataset, "val", out, [("contrast", 1)], workers=0)
    write_corruptions(dataset, "val", out, [("pixelate", 2)], workers=0)
    assert len(list(out.rglob("*.png"))) == 6
    with pytest.raises(InputError, match="split 'val', not 'test'"):
        write_corruptions(dataset, "test", out, [("contrast", 1)])
    with pytest.raises(InputError, match="copy of the split 'val'"):
        StoredCopies(out, "test", dataset.split("test"))


def test_cityscapes_c_is_found_by_city_and_file(tmp_path, out):
    name = "lindau/lindau_000000_000019"
    (sample,) = make_dataset(tmp_path, [f"leftImg8bit/val/{name}_leftImg8bit"]).split("val")
    save(out / "fog" / "1" / f"{name}_leftImg8bit.png", make_pixels() // 2)
    assert np.array_equal(read_copy(out, replace(sample, name=name)), make_pixels() // 2)


def test_one_file_does_not_stand_for_two_images(tmp_path, out):
    samples = make_dataset(tmp_path, ["north/a", "south/a"]).split("val")
    save(out / "fog" / "1" / "a.png", make_pixels())
    with pytest.raises(InputError, match="could be the copy of"):
        StoredCopies(out, "val", samples).under("fog", 1)


def test_a_copy_of_another_size_is_refused(dataset, out):
    save(out / "fog" / "1" / "a.png", make_pixels((24, 32)))
    with pytest.raises(InputError, match=r"fog/1/a\.png is 32×24"):
        read_copy(out, dataset.split("val")[0])


def check_another_tools_copies(own, others, out, severity):
    """Every corruption passes for its own images, and none for others of the same names."""
    others = [replace(x, path=y.path) for x, y in zip(own, others, strict=True)]
    for pair in select(["all", "tuning"], [severity]):
        for sample in own:
            save(out / f"{pair[0]}/{severity}/{sample.name}.bmp", Corrupted(*pair)(sample))
        assert len(StoredCopies(out, "val", own).under(*pair)) == len(own)
        with pytest.raises(InputError, match="is no copy of"):
            StoredCopies(out, "val", others).under(*pair)


@pytest.mark.parametrize("severity", [1, 5])
def test_another_tools_copies_must_look_like_their_images(severity, tmp_path, out):
    sets = (open_dataset(write_toy(tmp_path / str(x), 0, 5, seed=x, size=64)) for x in (0, 1))
    check_another_tools_copies(*(x.split("val") for x in sets), out, severity)


def test_the_same_on_photos_that_are_much_alike(data, out):
    samples = open_dataset(data / "bccd").split("val")
    check_another_tools_copies(samples[:2], samples[2:4], out, 5)
