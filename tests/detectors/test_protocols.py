"""The papers' configs, shrunk, from their data sets' layouts to their tables."""

import numpy as np
import pytest
from PIL import Image

from detectors import InputError, evaluate, train
from detectors.cli import main
from tests.detectors import tiny
from tests.detectors.data.support import HEIGHT, WIDTH, photo, voc_object, voc_sample, write

WEATHERS = ["night_sunny", "dusk_rainy", "night_rainy", "daytime_foggy"]


def shrunk(name, data, **settings):
    return tiny.shrunk(name, {"data": data, "train.max_steps": 2} | settings)


def write_dwd(root):
    for weather in ["daytime_clear", *WEATHERS]:
        voc = root / weather / "VOC2007"
        for split in ("train", "test"):
            voc_sample(voc, split, voc_object("truck"))
            photo(voc / f"JPEGImages/{split}.jpg").open("ab").write(f"{weather} {split}".encode())
            write(voc / f"ImageSets/Main/{split}.txt", split)
    return root


def test_dwd(tmp_path):
    write_dwd(tmp_path / "dwd")
    assert train(shrunk("dwd", tmp_path / "dwd"), tmp_path / "run")["split"] == "test"
    report = evaluate(tmp_path / "run")
    assert list(report["conditions"]) == ["clean", *(f"domain/{x}" for x in WEATHERS)]
    assert (report["metric"], "domain_mpc" in report["summary"]) == ("voc07_ap50", True)
    with pytest.raises(InputError, match="is held out"):
        train(shrunk("dwd", tmp_path / "dwd", eval={"split": "night_rainy"}), tmp_path / "other")


def test_cityscapes_with_stored_corruptions(tmp_path):
    data, frame = tmp_path / "cityscapes", "ulm/ulm_000001_000019"
    ids = np.full((HEIGHT, WIDTH), 7, np.uint16)
    ids[10:30, 15:45], ids[:5, :5] = 26001, 24
    for split in ("train", "val"):
        photo(data / f"leftImg8bit/{split}/{frame}_leftImg8bit.png").open("a").write(split)
        Image.fromarray(ids).save(
            write(data / f"gtFine/{split}/{frame}_gtFine_instanceIds.png", "")
        )
    photo(tmp_path / f"corrupted/fog/3/{frame}_leftImg8bit.png")
    train(shrunk("cityscapes", data, weights=None), tmp_path / "run")
    options = {"corruptions": ["fog"], "severities": [3], "stored": tmp_path / "corrupted"}
    report = evaluate(tmp_path / "run", **options)
    assert list(report["conditions"]) == ["clean", "corruption/fog/3"]
    assert (report["metric"], report["standard_mpc"]) == ("ap", False)


def test_urpc_from_written_folders(few_images, tmp_path):
    assert main(["water", str(few_images), str(tmp_path / "urpc"), "--workers", "0"]) == 0
    parts = {"water": {"train": True}, "yolo": {"dim": True, "irm": True}}
    train(shrunk("urpc", tmp_path / "urpc", **parts), tmp_path / "run")
    report = evaluate(tmp_path / "run")
    assert list(report["conditions"]) == ["clean", *(f"water/{k}" for k in range(1, 9))]
    assert report["seen_water_types"] == [1, 2, 3, 4, 5, 6, 7]
