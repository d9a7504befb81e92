import numpy as np
import pytest

from detectors.data import open_dataset
from physaug_cuda.io import InputError
from tests.detectors.data.support import BOX, ROW, kinds, names, photo, places, write, yolo_sample

SPLITS = "train: train/images\nval: valid/images\n"


@pytest.fixture
def root(tmp_path):
    for split, name in (("train", "a"), ("valid", "b")):
        yolo_sample(tmp_path / split / "images", name, labels=tmp_path / split / "labels")
    write(tmp_path / "data.yaml", SPLITS + "names: [cat, dog]")
    return tmp_path


@pytest.mark.parametrize(
    "settings",
    [
        SPLITS + "nc: 2\nnames: ['no', '007']",
        SPLITS + "test:\nnames:\n  1: 007\n  0: no",
        "train: /Users/x/set/train/images\nvalid: C:\\set\\valid\\images\nnames: [no, 007]",
        "train: ../train/images\nval: [../valid/images]\ntest: null\nnames: [no, 007]",
        "path: /elsewhere\n" + SPLITS + "names: [no, 007]",
        "path: train\ntrain: images\nval: ../valid/images\nnames: [no, 007]",
        "names: [no, 007]",
        "train: [train/images/a.jpg]\nval: valid/images/b.jpg\nnames: [no, 007]",
        SPLITS + "names: [no, 007]\nlicense: MIT\nurl: https://x/valid\nlabels_dir: train",
        SPLITS + "labels: &id001 [!!str no, 007]\nnames: *id001",
    ],
)
def test_spellings_of_data_yaml(root, settings):
    path = write(root / "data.yaml", settings)
    for dataset in (open_dataset(root), open_dataset(path)):
        assert (dataset.format, dataset.classes, dataset.problems) == ("yolo", ["no", "007"], [])
        assert names(dataset) == {"train": ["a"], "val": ["b"]}


def test_a_missing_test_split_does_not_become_another_folder(root):
    photo(root / "images/c.jpg")
    write(root / "data.yaml", SPLITS + "test: /elsewhere/test/images\nnames: [cat]")
    dataset = open_dataset(root)
    assert list(dataset.splits) == ["train", "val"]
    assert places(dataset) == ["data.yaml:3", "images/c.jpg"]


@pytest.mark.parametrize(
    ("rows", "boxes", "areas"),
    [
        ("\ufeff\r\n0\t0.5  .5 5e-1 0.5 \r\n\r\n", [BOX], [600]),
        ("# a comment\n0.0 0.5 0.5 0.5 0.5", [BOX], [600]),
        ("0 0.25 0.25 0.75 0.25 0.5 0.75", [BOX], [300]),
        ("0 1.0 1.0 0.5 0.5", [[45, 30, 60, 40]], [150]),
        ("0 0.5 0.5 0.5 0.5 17", [BOX], [600]),
        ("0 0.25 0.25 0.75 0.25 0.5 0.75 3", [BOX], [300]),
        ("0 0.5 0.5 0 0.5", [], []),
        ("", [], []),
    ],
)
def test_rows(root, rows, boxes, areas):
    write(root / "train/labels/a.txt", rows)
    (sample,) = open_dataset(root).split("train")
    np.testing.assert_allclose(sample.boxes, np.reshape(boxes, (-1, 4)))
    np.testing.assert_allclose(sample.areas, areas)


def test_a_missing_label_file_shifts_nothing(root):
    photo(root / "train/images/0 première.JPG")
    write(root / "train/labels/00.txt", ROW * 3)
    write(root / "train/images/._a.jpg", b"\0\5")
    write(root / "train/labels/.DS_Store", b"\0\5")
    dataset = open_dataset(root)
    assert [(x.name, len(x.boxes)) for x in dataset.split("train")] == [("0 première", 0), ("a", 1)]
    assert kinds(dataset) == {
        "image without a label file (taken as empty)": 1,
        "label file without an image (left out)": 1,
    }


def test_two_images_cannot_share_a_label(root):
    photo(root / "train/images/a.png")
    with pytest.raises(InputError, match=r"a\.jpg and .*a\.png are both"):
        open_dataset(root)


@pytest.mark.parametrize(
    ("images", "labels", "names_file"),
    [
        ("images", "labels", "classes.txt"),
        ("images/train2017", "labels/train2017", "labels/train2017/classes.txt"),
        ("train", "train", "train/_darknet.labels"),
        (".", ".", "obj.names"),
    ],
)
def test_plain_folders(tmp_path, images, labels, names_file):
    yolo_sample(tmp_path / images, "a", "1 0.5 0.5 0.5 0.5", tmp_path / labels)
    assert open_dataset(tmp_path).classes == ["0", "1"]
    write(tmp_path / names_file, "cat\nsea urchin\n")
    dataset = open_dataset(tmp_path)
    assert (dataset.classes, dataset.problems) == (["cat", "sea urchin"], [])
    assert names(dataset) == {"train": ["a"]}


def test_darknet_lists(tmp_path):
    for name in ("x/a", "y/a", "y/b"):
        yolo_sample(tmp_path / "data/obj", name)
    write(tmp_path / "data/obj.names", "cat\n")
    listing = write(tmp_path / "data/train.txt", "/home/x/data/obj/y/a.jpg\n./obj/x/a.jpg\n")
    write(tmp_path / "data/test.txt", "data\\obj\\y\\b.jpg\n" * 2)
    settings = "classes= 1\ntrain = data/train.txt\nvalid=data/test.txt\nnames = data/obj.names"
    dataset = open_dataset(write(tmp_path / "cfg/obj.data", settings))
    assert (dataset.classes, names(dataset)) == (["cat"], {"train": ["x/a", "y/a"], "val": ["b"]})
    assert kinds(dataset) == {"image listed twice (read once)": 1}
    assert names(open_dataset(listing)) == {"train": ["x/a", "y/a"]}
    assert list(open_dataset(tmp_path / "data").splits) == ["train", "test"]
    with pytest.raises(InputError, match=r"train\.txt:2: cannot find the image obj/c\.jpg"):
        open_dataset(write(listing, "obj/x/a.jpg\nobj/c.jpg"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 0.5 0.5 0.5 0.5", "class 2 is not one of the ids 0 to 1"),
        ("-1 0.5 0.5 0.5 0.5", "class -1 is not"),
        ("cat 0.5 0.5 0.5 0.5", "the class must be a number"),
        ("0 0.5 0.5 0.5 0.5 0.9", "expected a class and then"),
        ("0 0.5 0.5 0.5 0.5 0.1 0.1 1 0.2 0.2 1 0.3 0.3 1", "expected a class and then"),
        ("0 0,5 0,5 0,5 0,5", "a coordinate must be a number"),
        ("0 nan 0.5 0.5 0.5", "a coordinate must be a number"),
        ("0 30 20 30 20", "coordinates must be fractions"),
    ],
)
def test_bad_rows_are_refused_by_line(root, row, message):
    write(root / "train/labels/a.txt", f"{ROW}\n{row}")
    with pytest.raises(InputError, match=rf"a\.txt:3: {message}"):
        open_dataset(root)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SPLITS + "names: !!python/object/apply:len [[]]", ":3: .*the tag .* is refused"),
        (SPLITS + "names: [cat", ":3: cannot read this YAML"),
        (SPLITS + "names: {0: cat, 2: dog}", ":3: class ids must run from 0"),
        (SPLITS + "names: [[cat]]", ":3: every class name"),
        (SPLITS + "nc: 3\nnames: [cat]", ":3: this says 3 classes, but 1"),
        (SPLITS + "kpt_shape: [17, 3]", ":3: labels with keypoints"),
        ("train: nowhere", ":1: cannot find nowhere"),
        ("train: {a: b}", ":1: train must be a path"),
        ("- train", ":1: expected `name: value`"),
        pytest.param("names: " + "[" * 21 + "]" * 21, ":1: .*nests deeper", id="deep"),
        pytest.param("#" * (2**20 + 1), " is larger than the limit of 1 MiB", id="large"),
    ],
)
def test_bad_settings_are_refused_by_line(root, settings, message):
    write(root / "data.yaml", settings)
    with pytest.raises(InputError, match=rf"data\.yaml{message}"):
        open_dataset(root)


@pytest.mark.parametrize("start", ["", "/elsewhere/"])
def test_any_key_that_leads_to_images_is_a_split(root, start):
    yolo_sample(root / "dark/images", "c", labels=root / "dark/labels")
    photo(root / "images/d.jpg")
    keys = {"train": "train", "night": "dark", "fog": "foggy"}
    settings = "".join(f"{key}: {start}{folder}/images\n" for key, folder in keys.items())
    dataset = open_dataset(write(root / "data.yaml", settings + "names: [cat]"))
    assert (names(dataset), places(dataset)) == ({"train": ["a"], "night": ["c"]}, ["data.yaml:3"])


def test_labels_may_lie_outside_the_folder_that_is_given(root):
    write(root / "valid/labels/classes.txt", "cat")
    dataset = open_dataset(root / "valid/images")
    assert (dataset.classes, dataset.split("train")[0].boxes.tolist()) == (["cat"], [BOX])
