import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import masks_to_boxes

from detectors import InputError
from detectors.config import Augmentation, InputConfig
from detectors.data.records import Dataset, Sample
from detectors.inference.scaling import scaled_size
from detectors.training.augmentations import _OTHERS, _AutoAugment
from detectors.training.examples import Examples
from detectors.training.schedule import Draw
from tests.detectors.tiny import tiny

BOX = [20, 30, 60, 50]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A bright box on a dark ground, and two boxes that are not trained on."""
    path = tmp_path_factory.mktemp("one") / "a.png"
    pixels = np.random.default_rng(0).integers(20, 60, (80, 128, 3), np.uint8)
    pixels[30:50, 20:60] += 190
    Image.fromarray(pixels).save(path)
    boxes, flags = np.array([BOX, [0, 0, 9, 9], [0, 0, 5, 5]], float), np.eye(3, dtype=bool)
    sample = Sample("a", path, (80, 128), boxes, np.arange(3), flags[1], flags[2], np.ones(3))
    return Dataset("yolo", Path(), ["a", "b", "c"], {"train": [sample]})


def examples(dataset, **settings):
    return Examples(tiny("yolo", None, {"input.long_side": 128} | settings), dataset)


def draws(load, count=12):
    return [load(Draw(0, visit, visit)) for visit in range(count)]


def test_boxes_follow_scaling_and_flipping(dataset):
    drawn = draws(examples(dataset))
    for image, boxes, labels, _ in drawn:
        assert labels.tolist() == [0]
        seen = masks_to_boxes(image[:1] > 135) + torch.tensor([0, 0, 1, 1])
        torch.testing.assert_close(boxes, seen, atol=0.6, rtol=0)
    assert {bool(x.boxes[0, 2] > 0.5 * x.image.shape[2]) for x in drawn} == {False, True}
    assert len(heights := {x.image.shape[1] for x in drawn}) > 1
    assert heights <= set(range(48, 65))


@pytest.mark.parametrize(
    ("size", "expected"),
    [((720, 1280), (1024, 1820)), ((100, 400), (512, 2048)), ((9000, 1), (2048, 1))],
)
def test_the_size_for_testing(size, expected):
    assert scaled_size(size, InputConfig((800, 1024), 2048)) == expected


@pytest.mark.parametrize("name", [x for x in get_args(Augmentation) if x != "none"])
def test_arms_differ_in_the_augmentation_alone(dataset, name):
    load = examples(dataset, augmentation=name)
    plain, drawn = draws(examples(dataset)), draws(load)
    again = draws(pickle.loads(pickle.dumps(load)))
    assert sum(not a.image.equal(b.image) for a, b in zip(plain, drawn, strict=True)) > 6
    for a, b, c in zip(plain, drawn, again, strict=True):
        assert (a.image.shape, a.image.dtype) == (b.image.shape, b.image.dtype)
        assert name == "autoaugment" or a.boxes.equal(b.boxes)
        assert b.image.equal(c.image)


@pytest.mark.parametrize(("where", "in_loader"), [("before-resize", True), ("device", False)])
def test_where_physaug_runs(dataset, where, in_loader):
    load = examples(
        dataset, augmentation="npm1", physaug={"where": where, "settings": {"mix": 0.9}}
    )
    assert draws(load, 1)[0].image.equal(draws(examples(dataset), 1)[0].image) != in_loader
    model = SimpleNamespace(backbone=SimpleNamespace(mean=0, std=1))
    batcher = load.augmentation.batcher(model, InputConfig())
    assert batcher.training != in_loader
    assert in_loader or (batcher.settings.airlight, batcher.settings.mix) == (0, 0.9)


def test_a_misspelt_physaug_setting(dataset):
    with pytest.raises(InputError, match=r"physaug\.settings.*sigam"):
        examples(dataset, augmentation="physaug", physaug={"settings": {"sigam": 1}})


@pytest.mark.parametrize("operation", ["Rotate", "ShearX"])
def test_autoaugment_moves_boxes_with_the_image(operation):
    augment, image = _AutoAugment(), torch.zeros(3, 80, 128, dtype=torch.uint8)
    geometric = {x[0] for policy in augment.policies for x in policy} & {
        *("Rotate", "ShearX", "ShearY", "TranslateX", "TranslateY")
    }
    assert geometric == {"Rotate", "ShearX"}
    augment.policies, image[:, 30:50, 20:60] = [[(operation, 1.0, 9)]], 255
    for _ in range(6):
        moved, boxes = augment(image, torch.tensor([BOX]).float())
        assert (boxes - torch.tensor(BOX)).abs().max() > 2
        seen = masks_to_boxes(moved[:1] > 140) + torch.tensor([0, 0, 1, 1])
        torch.testing.assert_close(boxes, seen, atol=1.1, rtol=0)


def test_augmix_moves_no_pixel():
    augment, image = _OTHERS["augmix"](), torch.full((3, 32, 32), 60).byte()
    image[:, 5, 9] = 200
    for _ in range(30):
        mixed = augment(image, torch.empty(0, 4))[0][0]
        assert (mixed != mixed[0, 0]).nonzero().tolist() in ([[5, 9]], [])


def test_originals_and_seven_waters_get_an_eighth_each(dataset):
    plain, drawn = draws(examples(dataset), 16), draws(examples(dataset, water={"train": True}), 16)
    assert sorted(x.domain for x in drawn) == sorted([*range(8)] * 2)
    for a, b in zip(plain, drawn, strict=True):
        assert a.boxes.equal(b.boxes)
        assert a.image.equal(b.image) == (b.domain == 0)


@pytest.mark.parametrize("crop", [(32, 48), (40, 200)])
def test_boxes_follow_a_crop_which_is_the_same_in_every_arm(dataset, crop):
    settings = {"input.crop": crop, "input.short_side": (80, 80), "input.crop_on_objects": 0.5}
    drawn = draws(examples(dataset, **settings), 60)
    for image, boxes, _, _ in drawn:
        assert image.shape[1:] == (crop[0], min(crop[1], 128))
        bright = image[:1] > 135
        assert len(boxes) == (bright.sum() >= 200)  # a quarter of the box
        if len(boxes):
            assert boxes.equal(masks_to_boxes(bright) + torch.tensor([0, 0, 1, 1]))
    assert len({str(x.boxes) for x in drawn}) > 20
    augmented = draws(examples(dataset, augmentation="physaug", **settings), 60)
    assert [x.boxes.tolist() for x in augmented] == [x.boxes.tolist() for x in drawn]


def test_a_crop_on_an_object_always_holds_it(dataset):
    load = examples(dataset, input={"crop": (32, 32), "crop_on_objects": 1})
    assert all(len(x.boxes) for x in draws(load, 40))
