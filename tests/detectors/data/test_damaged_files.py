"""However an annotation is damaged, it gives usable samples or one line that names its place."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detectors.data import open_dataset
from detectors.data.coco_json import read_results, read_truth
from detectors.data.images import check_images
from detectors.evaluation.metrics import score_detections
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    HEIGHT,
    ROW,
    WIDTH,
    coco_file,
    photo,
    voc_object,
    voc_xml,
    write,
)
from tests.fuzzing import damaged_bytes, damaged_text, damaged_tree, rounds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:::PIL")


def mask(values=26001, dtype=np.uint16, kind="PNG"):
    Image.fromarray(np.full((HEIGHT, WIDTH), values, dtype)).save(file := io.BytesIO(), kind)
    return file.getvalue()


COCO = coco_file(["a.jpg", "b.jpg"], [(1, "cat"), (5, "dog")])
COCO["annotations"][0] |= {"area": 9.5, "iscrowd": 0, "ignore": 0}
ROWS = ROW + "1 0.1 0.1 0.9 0.1 0.5 0.9\n"
XML = voc_xml(voc_object(extra="<difficult>0</difficult>"), voc_object("dog"))
MASK = "gtFine/val/a_gtFine_instanceIds.png"
# The images, and the files that get damaged.
LAYOUTS = {
    "voc": (
        ["JPEGImages/a.jpg"],
        {
            "Annotations/a.xml": f'<?xml version="1.0" encoding="utf-8"?>{XML}',
            "ImageSets/Main/val.txt": "a\n",
        },
    ),
    "coco": (["a.jpg", "b.jpg"], {"train.json": COCO}),
    "yolo": (
        ["train/a.jpg", "val/b.jpg"],
        {
            "data.yaml": "%YAML 1.1\n---\npath: .\ntrain: [train]\nval: val\nnc: 2\n"
            'names:\n  0: cat\n  1: "dog"\n',
            "train/a.txt": ROWS,
        },
    ),
    "darknet": (
        ["obj/a.jpg"],
        {
            "obj.data": "classes = 2\ntrain = train.txt\nnames = obj.names\n",
            "obj.names": "cat\ndog\n",
            "train.txt": "obj/a.jpg\n",
            "obj/a.txt": ROWS,
        },
    ),
    "urpc": (
        ["train2017/a.jpg", "type1/a.jpg"],
        {"train.txt": "train2017/a.jpg", "train2017/a.txt": ROWS, "data.yaml": "names: [a, b]"},
    ),
    "cityscapes": (["leftImg8bit/val/a_leftImg8bit.png"], {MASK: mask()}),
}


def lay_out(root, layout):
    images, files = LAYOUTS[layout]
    for name in images:
        photo(root / name)
    return {
        root / name: write(root / name, content).read_bytes() for name, content in files.items()
    }


VALUES = [
    *(None, True, 0, -1, 5, 0.5, 1e-320, 1e200, 1.7e308, -1.7e308, 10**30, 10**400, np.nan),
    *("", " ", "1", "..", "a.png", "a~1", "\0", "\ud800", "a" * 300, "a/" * 3000),
    *([], {}, [[]], [1.7e308] * 4, [-1e200, -1e200, 1e201, 1e201], ["1"] * 4),
]


def damaged_json(data, chance):
    if chance.random() < 0.2:
        return damaged_text(data, chance)
    tree = json.loads(data)
    for _ in range(chance.choice([1, 1, 2])):
        tree = damaged_tree(tree, chance, [lambda _: chance.choice(VALUES)])
    return json.dumps(tree).encode()


DAMAGE = {".png": damaged_bytes, ".json": damaged_json}


def assert_usable(dataset):
    json.dumps(dataset.classes, ensure_ascii=False).encode()  # as tables and plots are written
    assert len(set(dataset.classes)) == len(dataset.classes)
    for samples in dataset.splits.values():
        assert len({x.name for x in samples}) == len(samples)
        for x in samples:
            low, high = x.boxes[:, :2], x.boxes[:, 2:]
            assert ((low >= 0) & (low < high) & (high <= x.size[::-1])).all()
            assert ((x.labels >= 0) & (x.labels < len(dataset.classes))).all()
            assert np.isfinite(x.areas).all()
        check_images(samples)


def outcomes(files, read, count=120):
    """Damages one file at a time. Returns whether each round was refused."""
    refused = []
    for number, chance in rounds(count):
        path = chance.choice(list(files))
        path.write_bytes(content := DAMAGE.get(path.suffix, damaged_text)(files[path], chance))
        message = None
        try:
            read()
        except InputError as error:
            message = str(error)
        except Exception as error:
            raise AssertionError(f"round {number}, {path.name}: {content!r:.2000}") from error
        assert message is None or (os.path.commonpath(files).rpartition("/")[0] in message), number
        refused.append(message is not None)
        path.write_bytes(files[path])
    return refused


@pytest.fixture(autouse=True)
def _stay_inside(tmp_path, monkeypatch):
    """A damaged `train:` can name any folder."""
    scan = os.scandir
    monkeypatch.setattr(
        "os.scandir",
        lambda x: scan(x if Path(x).is_relative_to(tmp_path) else tmp_path / "outside"),
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_data_set(layout, tmp_path):
    files = lay_out(tmp_path / "data", layout)
    refused = outcomes(files, lambda: assert_usable(open_dataset(tmp_path / "data")))
    assert set(refused) == {True, False}


@pytest.mark.parametrize(
    ("layout", "name", "content", "message"),
    [
        ("yolo", "data.yaml", 'names: ["\\U99999999"]', "impossible escape"),
        ("yolo", "data.yaml", "names: train", "cannot find the file of class names"),
        ("darknet", "train.txt", "a/" * 500_000, "cannot find the image"),
        ("cityscapes", MASK, mask(2**31 - 1, np.int32, "TIFF"), "integers of 16 bits"),
        ("cityscapes", MASK, mask(-1, np.int32, "TIFF"), "integers of 16 bits"),
        ("cityscapes", MASK, mask(24, np.float32, "TIFF"), "integers of 16 bits"),
        ("coco", "train.json", json.dumps(COCO).replace("30", "1e308"), "bbox .* 1e\\+308"),
    ],
    ids=lambda x: x[:20] if isinstance(x, str) else "",
)
def test_rare_damage(layout, name, content, message, tmp_path):
    lay_out(tmp_path, layout)
    write(tmp_path / name, content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        open_dataset(tmp_path)


def test_awkward_names_become_distinct_text(tmp_path):
    classes = ["\ud800", "a (2)", *["a"] * 50_000]  # counting up anew for each would take minutes
    write(tmp_path / "a.json", coco_file(["a.jpg", "a.png", "a~1.jpg"], list(enumerate(classes))))
    dataset = open_dataset(tmp_path)
    assert dataset.classes[:4] == ["\\ud800", "a (2)", "a", "a (3)"]
    assert len(set(dataset.classes)) == len(classes)
    assert len({x.name for x in dataset.split("train")}) == 3


def test_a_very_long_name_is_abridged(tmp_path):
    image = {"id": 1, "file_name": "x" * 100_000 + "end.jpg"}
    write(tmp_path / "a.json", COCO | {"images": [image], "annotations": []})
    with pytest.raises(InputError, match=r"x \[\.\.\.\] x+end\.jpg: File name too long") as caught:
        open_dataset(tmp_path)
    image |= {"width": 9, "height": 9}
    write(tmp_path / "a.json", COCO | {"images": [image], "annotations": []})
    (problem,) = open_dataset(tmp_path).problems
    assert max(len(str(caught.value)), len(problem.where)) < 1000


def test_truth_and_results(tmp_path):
    results = [{"image_id": 0, "category_id": 1, "bbox": [15, 10, 30, 20], "score": 0.5}]
    paths = write(tmp_path / "truth.json", COCO), write(tmp_path / "found.json", results * 2)

    def score():
        dataset = read_truth(paths[0])
        samples = dataset.split("val")
        found = read_results(paths[1], dataset)
        json.dumps(score_detections(samples, found, dataset.classes), allow_nan=False)

    refused = outcomes({x: x.read_bytes() for x in paths}, score)
    assert set(refused) == {True, False}
