import json
import subprocess
import sys

import pytest

from detectors.cli.datasets import inspect
from detectors.data import open_dataset
from physaug_cuda.io import InputError
from tests.conftest import REPOSITORY
from tests.detectors.data.support import voc_object, voc_sample, write


def test_both_reports(tmp_path, capsys):
    hard = voc_object("dog", extra="<difficult>1</difficult>")
    voc_sample(tmp_path, "a", *[voc_object(corners=(5, 5, 5, 5))] * 4, voc_object("a\x9b"), hard)
    inspect(str(tmp_path))
    out = capsys.readouterr().out
    rows = [line.split() for line in out.splitlines()]
    assert all(
        x in rows for x in (["train", "1", "1", "1"], ["a\\x9b", "1", "0"], ["dog", "0", "1"])
    )
    assert "Annotations/a.xml:3" in out
    inspect(str(tmp_path), json=True)
    found = json.loads(capsys.readouterr().out)
    lines = [f"Annotations/a.xml:{line}" for line in range(3, 7)]
    assert list(found.pop("problems").values()) == [lines, ["dog"]]
    assert found == {
        "format": "voc",
        "classes": ["a\x9b", "cat", "dog"],
        "splits": {"train": {"images": 1, "boxes": 1}},
        "ignored": {"train": 1},
    }
    boxes, classes = open_dataset(tmp_path).problem_summary()
    assert (boxes[0], boxes.endswith(lines[0]), classes.endswith("dog")) == ("4", True, True)


def test_the_readers_do_not_import_torch():
    code = "import sys, detectors.cli.datasets, detectors.data.coco_json"
    code += "; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY).returncode == 0


def test_other_files_do_not_hide_a_data_set(tmp_path):
    voc_sample(tmp_path / "inner", "a")
    write(tmp_path / "dataset-metadata.json", {"title": "Cats"})
    write(tmp_path / "inner/config.yaml", "epochs: 3")
    assert open_dataset(tmp_path).root == tmp_path / "inner"


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "No such file"), ("set.zip", "is no index file"), (".", "found no data set")],
)
def test_what_is_no_data_set(tmp_path, name, message):
    write(tmp_path / "set.zip", "")
    with pytest.raises(InputError, match=message):
        open_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "kind", "classes", "counts"),
    [
        ("aquarium", "yolo", 7, {"train": (448, 3324), "val": (127, 909)}),
        ("bccd", "voc", 3, {"train": (205, 2804), "val": (87, 1137), "test": (72, 945)}),
        ("annotations/voc", "voc", 3, {"train": (2, 3)}),
        ("annotations/cityscapes", "cityscapes", 8, {"train": (1, 17), "val": (1, 0)}),
        ("annotations/coco_eval/ground_truth.json", "coco", 80, {"train": (100, 830)}),
    ],
)
def test_published_data(data, capsys, name, kind, classes, counts):
    inspect(str(data / name), json=True)
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], len(found["classes"])) == (kind, classes)
    assert {split: tuple(found["splits"][split].values()) for split in counts} == counts


def test_real_weather_is_a_split_for_each_condition(data):
    dataset = open_dataset(data / "weather")
    conditions = [f"{x}/{y}" for x in ("test", "tune") for y in ("clear", "fog", "night", "rain")]
    assert (list(dataset.splits), dataset.problems) == (["train", *conditions], [])
    assert sum(map(len, dataset.splits.values())) == len(list(data.glob("weather/**/*.jpg")))
