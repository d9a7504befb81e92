import shutil
from dataclasses import replace

import numpy as np
import pytest

from detectors.data import open_dataset
from detectors.data.images import read_sample
from detectors.data.records import Box, Dataset, Frame, make_sample
from detectors.data.urpc import write_labels
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    ROW,
    kinds,
    lay_out,
    names,
    photo,
    places,
    voc_object,
    voc_sample,
    write,
    yolo_sample,
)

CLASSES = ["echinus", "starfish", "holothurian", "scallop", "waterweeds"]


@pytest.fixture
def root(tmp_path):
    for folder in ("train2017", "type1", "type7"):
        for name in ("a", "b"):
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
    (root / "type1/a.txt").unlink()
    dataset = open_dataset(root)
    assert kinds(dataset) == {"restyled image is missing": 1}
    with pytest.raises(InputError, match=r"type1/a\.jpg"):
        read_sample(dataset.split("type1")[0])


def test_a_missing_original_is_refused_by_line(root):
    (root / "train2017/a.jpg").unlink()
    with pytest.raises(InputError, match=r"train\.txt:2: cannot find the image .*a\.jpg"):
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


def test_the_list_chooses_the_images(root):
    yolo_sample(root / "train2017", "unlisted")
    dataset = open_dataset(root)
    assert (names(dataset)["train"], places(dataset)) == (["a", "b"], ["train2017/unlisted.jpg"])


@pytest.mark.parametrize(
    ("ids", "settings", "labels"),
    [
        ("15", {}, [0, 4]),
        ("14", {}, [0, 3]),
        ("04", {}, [0, 4]),
        ("14", {"data.yaml": f"names: {CLASSES}"}, [1, 4]),
        ("14", {"marine_coco.names": "\n".join(CLASSES)}, [0, 3]),
    ],
)
def test_the_authors_number_the_classes_from_one(tmp_path, ids, settings, labels):
    yolo_sample(tmp_path / "train2017", "a", "".join(x + ROW[1:] for x in ids))
    dataset = open_dataset(lay_out(tmp_path, "type1/a.jpg", settings))
    assert (dataset.classes, dataset.problems) == (CLASSES, [])
    assert [x.labels.tolist() for (x,) in dataset.splits.values()] == [labels] * 2


@pytest.mark.parametrize("folders", [["train2017", "val2017", "type3"], ["val_type8"]])
def test_written_labels_are_read_back(tmp_path, folders):
    classes = ["no", "../海胆: [x]", "two\nlines", "007"]
    source = Dataset("coco", tmp_path, classes, {}, category_ids=[9, 0, 4, 2])
    kept = Box(1 / 3, 0.123456, 8999.87654, 8, 2, "", area=77)
    boxes = [kept._replace(difficult=x, crowd=y) for x in (False, True) for y in (False, True)]
    full = replace(make_sample("dive 1/a.b", Frame(tmp_path, (8, 9000)), boxes), image_id="x")
    samples = [full, replace(make_sample("empty", Frame(tmp_path, (8, 9000)), []), image_id=0)]
    for folder in folders:
        for sample in samples:
            photo(tmp_path / folder / f"{sample.name}.jpg", *full.size)
        write_labels(tmp_path, source, folder, samples)
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.classes, dataset.problems) == ("urpc", classes, [])
    assert (dataset.category_ids, len(dataset.splits)) == (source.category_ids, len(folders))
    for first, empty in dataset.splits.values():
        assert (first.name, first.image_id, empty.image_id) == (full.name, "x", 0)
        np.testing.assert_allclose(first.boxes, full.boxes, atol=1e-9, rtol=0)
        for column in ("labels", "difficult", "crowd", "areas"):
            assert getattr(first, column).tolist() == getattr(full, column).tolist()

    shutil.rmtree(tmp_path / "annotations")  # as other tools see it
    for first, _ in open_dataset(tmp_path).splits.values():
        np.testing.assert_allclose(first.boxes, [kept[:4]], atol=1e-4, rtol=0)
        assert first.labels.tolist() == [2]


def test_voc_files_beside_written_labels(root):
    source = open_dataset(root)
    write_labels(root, source, "train2017", source.split("train"))
    voc_sample(root, "a", voc_object())
    dataset = open_dataset(root)
    assert ("cat" in dataset.classes, dataset.category_ids) == (True, None)
    assert "train2017/a.jpg" in places(dataset)


def test_labels_that_are_written_again_follow_their_source(root):
    source = open_dataset(root)
    first = replace(source.split("train")[0], labels=np.array([3]))
    for folder in ("train2017", "type1", "type7"):
        write_labels(root, source, folder, source.split("train"))
        write_labels(root, source, folder, [first])
    dataset = open_dataset(root)
    assert (dataset.problems, list(root.glob("*/b.*"))) == ([], [])
    assert [x.labels.tolist() for x in dataset.split("type7")] == [[3]]
    assert (root / "type7/a.txt").read_text().startswith("3 ")
