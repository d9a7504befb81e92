"""DWD and Cityscapes, in miniature."""

import shutil

import numpy as np
import pytest
from PIL import Image

from detectors.data import cityscapes, open_dataset
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    HEIGHT,
    WIDTH,
    coco_file,
    kinds,
    names,
    photo,
    places,
    voc_object,
    voc_sample,
    write,
)

DOMAINS = ["night_sunny", "dusk_rainy", "night_rainy", "daytime_foggy"]
FRAME = "bonn/bonn_000000_000019"


@pytest.fixture(params=["daytime_clear", "Daytime_Sunny/daytime_clear"])
def dwd(tmp_path, request):
    targets = ["Night-Sunny", "Dusk-rainy/dusk_rainy", "night_rainy", "daytime_foggy"]
    for folder in [request.param, *targets]:
        voc = tmp_path / folder / "VOC2007"
        for split, name in (("train", "a"), ("test", "b"))[: 1 if folder in targets else 2]:
            voc_sample(voc, name, voc_object("truck"), voc_object("traffic light"))
            write(voc / f"ImageSets/Main/{split}.txt", name)
    return tmp_path


def test_dwd(dwd):
    dataset = open_dataset(dwd)
    assert (dataset.format, dataset.domains) == ("dwd", DOMAINS)
    assert dataset.classes == ["bus", "bike", "car", "motor", "person", "rider", "truck"]
    assert names(dataset) == {"train": ["a"], "test": ["b"]} | {x: ["a"] for x in DOMAINS}
    (sample,) = dataset.split("dusk_rainy")
    assert (sample.labels.tolist(), sample.path.parts[-4]) == ([6], "dusk_rainy")
    assert kinds(dataset) == {"box of the other class 'traffic light' (left out)": 6}


def test_dwd_with_parts_missing(dwd):
    shutil.rmtree(dwd / "daytime_foggy")
    dataset = open_dataset(dwd)
    assert (dataset.domains, kinds(dataset)["split is missing (left out)"]) == (DOMAINS[:3], 1)
    shutil.rmtree(dwd / "night_rainy/VOC2007/ImageSets")
    assert "night_rainy/VOC2007/JPEGImages/a.jpg" in places(open_dataset(dwd))


def test_cityscapes_masks(tmp_path):
    ids = np.full((HEIGHT, WIDTH), 7, np.uint16)  # road
    ids[10:30, 15:45] = 26001  # a car
    ids[12:28, 20:30] = 29000  # behind a caravan, which is not a class
    ids[0, 58:] = 24  # a crowd of people
    for split in ("train", "val", "test"):
        photo(tmp_path / f"leftImg8bit/{split}/{FRAME}_leftImg8bit.png")
        photo(tmp_path / f"gtFine/{split}/{FRAME}_gtFine_color.png")
        Image.fromarray(ids).save(tmp_path / f"gtFine/{split}/{FRAME}_gtFine_instanceIds.png")
    dataset = open_dataset(tmp_path)
    assert (dataset.format, places(dataset)) == ("cityscapes", ["person"])  # only a crowd
    assert names(dataset) == {split: [f"{FRAME}_leftImg8bit"] for split in ("train", "val")}
    (sample,) = dataset.split("val")
    assert [dataset.classes[label] for label in sample.labels] == ["person", "car"]
    assert sample.boxes.tolist() == [[58, 0, 60, 1], BOX]
    assert (sample.crowd.tolist(), sample.areas.tolist()) == ([True, False], [2, 440])
    photo(tmp_path / f"gtFine/val/{FRAME}_gtFine_instanceIds.png")
    with pytest.raises(InputError, match=r"instanceIds\.png must have one channel"):
        open_dataset(tmp_path)


def test_cityscapes_json_in_another_class_order(tmp_path):
    image = photo(tmp_path / f"leftImg8bit/val/{FRAME}_leftImg8bit.png")
    file = coco_file([f"{FRAME}_leftImg8bit.png"], list(enumerate(cityscapes.CLASSES[::-1], 1)))
    path = write(tmp_path / "annotations/instancesonly_filtered_gtFine_val.json", file)
    for dataset in (open_dataset(tmp_path), open_dataset(path)):
        (sample,) = dataset.split("val")
        assert (dataset.format, dataset.classes[0]) == ("cityscapes", "person")
        assert (sample.name, sample.path) == (f"{FRAME}_leftImg8bit", image)
        assert (sample.labels.tolist(), dataset.category_ids) == ([7], [8, 7, 6, 5, 4, 3, 2, 1])
