import numpy as np
import pytest

from detectors.data import open_dataset
from detectors.data.images import read_sample
from detectors.data.index import Box, Frame, make_sample
from detectors.data.records import Dataset
from detectors.data.urpc import write_labels
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    kinds,
    names,
    photo,
    voc_object,
    voc_sample,
    write,
    yolo_sample,
)

CLASSES = ["echinus", "starfish", "holothurian", "scallop", "waterweeds"]


@pytest.fixture
def root(tmp_path):
    for folder in ("train2017", "type1", "type7"):
        for name in ("a", "b", "unlisted"):
            yolo_sample(tmp_path / folder, name)
    for folder in ("val2017", "val_type8"):
        yolo_sample(tmp_path / folder, "c")
    write(tmp_path / "train.txt", "./data/URPC2019/train2017/b.jpg\n/x/train2017/a.jpg\n")
    return tmp_path


def test_types_have_the_names_of_their_originals(root):
    dataset = open_dataset(root)
    assert (dataset.format, dataset.classes, dataset.problems) == ("urpc", CLASSES, [])
    trained = {split: ["a", "b"] for split in ("train", "type1", "type7")}
    assert names(dataset) == trained | {"val": ["c"], "val_type8": ["c"]}
    assert dataset.split("type7")[1].path == root / "type7/b.jpg"


def test_a_missing_restyled_image_is_not_the_original(root):
    (root / "type1/a.jpg").unlink()
    dataset = open_dataset(root)
    assert kinds(dataset) == {"restyled image is missing": 1}
    with pytest.raises(InputError, match=r"type1/a\.jpg"):
        read_sample(dataset.split("type1")[0])


def test_a_missing_original_is_refused_by_line(root):
    (root / "train2017/a.jpg").unlink()
    with pytest.raises(InputError, match=r"train\.txt:2: cannot find the image a in"):
        open_dataset(root)


def test_a_copy_has_its_own_labels_or_else_the_originals_at_its_size(root):
    write(root / "type1/a.txt", "4 0.5 0.5 1 1")
    photo(root / "type1/b.jpg", 80, 30)
    (root / "type1/b.txt").unlink()
    own, scaled = open_dataset(root).split("type1")
    assert (own.labels.tolist(), own.boxes.tolist()) == ([4], [[0, 0, 60, 40]])
    assert (scaled.size, scaled.boxes.tolist()) == ((80, 30), [[7.5, 20, 22.5, 60]])


def test_the_voc_edition(tmp_path):
    voc_sample(tmp_path, "a", *map(voc_object, CLASSES[3::-1]))
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.classes) == ("urpc", CLASSES)
    photo(tmp_path / "type2/a.png")
    (copy,) = open_dataset(tmp_path).split("type2")
    assert (copy.labels.tolist(), copy.boxes.tolist()) == ([3, 2, 1, 0], [BOX] * 4)


@pytest.mark.parametrize("folders", [["train2017", "val2017", "type3"], ["val_type8"]])
def test_written_labels_are_read_back(tmp_path, folders):
    classes = ["no", "../海胆: [x]", " two\nlines", "007"]
    kept = Box(1 / 3, 0.123456, 8999.87654, 8, 2, "")
    boxes = [kept._replace(difficult=True), kept, kept._replace(crowd=True)]
    full = make_sample("dive 1/a.b", Frame(tmp_path, (8, 9000)), boxes)
    samples = [full, make_sample("dive 1/empty", Frame(tmp_path, (8, 9000)), [])]
    for folder in folders:
        photo(tmp_path / folder / "dive 1/a.b.png", *full.size)
        photo(tmp_path / folder / "dive 1/empty.jpg", *full.size)
        source = Dataset("voc", tmp_path, classes, {})
        write_labels(tmp_path, source, folder, samples, [".png", ".jpg"])
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.classes, dataset.problems) == ("urpc", classes, [])
    assert list(names(dataset).values()) == [[x.name for x in samples]] * len(folders)
    for first, _ in dataset.splits.values():
        np.testing.assert_allclose(first.boxes, [kept[:4]], atol=1e-4, rtol=0)
        assert first.labels.tolist() == [2]
