import json

import pytest

from detectors.data import coco, open_dataset
from detectors.data.bdd import CLASSES
from detectors.data.content import samples_digest
from physaug_cuda.io import InputError
from tests.detectors.data.support import BOX, coco_file, kinds, lay_out, names, places, write

CORNERS = {"x1": 15, "y1": 10, "x2": 44, "y2": 29}  # `BOX`, by its first and last pixels
NIGHT = {"weather": "rainy", "timeofday": "night"}


def label(category="car", **more):
    return {"category": category, "box2d": CORNERS} | more


def frame(name, *labels):
    return {"name": f"{name}.jpg", "attributes": NIGHT, "labels": [*labels] or [label()]}


def single(name):
    objects = [label(), {"category": "area/drivable", "poly2d": [[0, 0, "L"]]}]
    return {"name": name, "frames": [{"timestamp": 1, "objects": objects}], "attributes": NIGHT}


def opened(root, content):
    return open_dataset(lay_out(root, "a.jpg", {"det_val.json": content}) / "det_val.json")


@pytest.mark.parametrize(
    "pattern",
    [
        "labels/det_20/det_{split}.json",
        "labels/bdd100k_labels_images_{split}.json",
        "labels/100k/{split}/{name}.json",
        "images/100k/{split}/{name}.json",
    ],
)
def test_downloads(tmp_path, pattern):
    root = lay_out(tmp_path / "bdd100k", "images/100k/{train/a,val/b,test/c}.jpg")
    for split, name in (("train", "a"), ("val", "b")):
        content = single(name) if "name" in pattern else [frame(name)]
        path = write(root / pattern.format(split=split, name=name), content)
    for dataset in map(open_dataset, (root, tmp_path)):
        assert (dataset.format, names(dataset)) == ("bdd100k", {"train": ["a"], "val": ["b"]})
        [sample] = dataset.split("val")
        assert (sample.boxes.tolist(), sample.attributes) == ([BOX], NIGHT)
        assert [x.endswith("test/c.jpg") for x in places(dataset)] == [True]
    if "name" not in pattern:
        assert names(open_dataset(path)) == {"val": ["b"]}


def test_the_newer_release_wins(tmp_path):
    old, new = "labels/bdd100k_labels_images_val.json", "labels/det_20/det_val.json"
    files = {old: [frame("a", label("bus"))], new: [frame("a")]}
    dataset = open_dataset(lay_out(tmp_path, "images/100k/val/a.jpg", files))
    assert (dataset.split("val")[0].labels.tolist(), places(dataset)) == ([2], [old])


def test_classes_and_ignored_boxes(tmp_path):
    plain = map(label, ("person", "motor", "bike", "other person", "other vehicle", "trailer"))
    flagged = (label(attributes={x: True}) for x in ("crowd", "ignored", "occluded"))
    lanes = ({"category": x, "poly2d": []} for x in ("lane", "drivable area"))
    dataset = opened(tmp_path, [frame("a", *plain, *flagged, *lanes)])
    [sample] = dataset.split("val")
    assert (dataset.classes, dataset.category_ids) == ([*CLASSES], [*range(1, 11)])
    assert sample.labels.tolist() == [0, 6, 7, 0, 2, 3, 2, 2, 2]
    assert sample.crowd.tolist() == [0, 0, 0, 1, 1, 1, 1, 1, 0]
    assert places(dataset) == ["truck"]  # it has only an ignored box


def test_empty_frames_missing_images_and_edges(tmp_path):
    edge = label(box2d=CORNERS | {"x2": 60})
    frames = [frame("a", edge, label(box2d=None)), {"name": "b.jpg"}]
    dataset = opened(tmp_path, [*frames, {"name": "c.jpg", "labels": None}])
    assert [x.boxes.tolist() for x in dataset.split("val")] == [[[15, 10, 60, 30]], [], []]
    assert kinds(dataset) == {"image is missing": 2, "label without a box2d (left out)": 1}


def test_a_misspelt_class_is_reported(tmp_path):
    dataset = opened(tmp_path, [frame("a", label("CAR"))])
    assert (dataset.classes[10:], len(dataset.problems)) == (["CAR"], 1)


def test_a_config_gives_classes_and_size(tmp_path):
    tree = [{"name": "all", "subcategories": [{"name": "trailer"}, {"name": "person"}]}]
    config = {"categories": tree, "imageSize": {"height": 80, "width": 120}}
    dataset = opened(tmp_path, {"frames": [frame("a", label("person"))], "config": config})
    [sample] = dataset.split("val")
    assert (dataset.classes, sample.labels.tolist()) == (["trailer", "person"], [1])
    assert sample.boxes.tolist() == [[7.5, 5, 22.5, 15]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files(tmp_path, encoding):
    text = json.dumps([frame("a")], indent=1).replace("\n", " \r\n")
    assert opened(tmp_path, text.encode(encoding)).split("val")[0].boxes.tolist() == [BOX]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([frame("a", label(box2d={"x1": 1}))], r"frames\[0\]: labels\[0\]: box2d: y1 is missing"),
        ([frame("a", label(None))], "needs a category"),
        ([frame("a"), frame("a")], r"frames\[1\]: .* used twice"),
        ([frame("b")], "such as b.jpg.* --images"),
    ],
)
def test_refusals(tmp_path, frames, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, frames)


def test_cocos_attributes_are_kept_but_in_no_digest(tmp_path):
    content = coco_file()
    plain = open_dataset(lay_out(tmp_path, "a.jpg", {"val.json": content})).split("val")
    more = {"license": 1, "wet": True, "tags": [], "extra": {"lane": 2}, "attributes": NIGHT}
    content["images"][0] |= more
    dataset = open_dataset(write(tmp_path / "val.json", content))
    assert samples_digest(dataset.split("val")) == samples_digest(plain)
    coco.write_json(tmp_path / "val.json", dataset, dataset.split("val"), ".jpg")
    for found in (dataset, open_dataset(tmp_path)):
        assert found.split("val")[0].attributes == NIGHT | {"wet": "true", "lane": "2"}
    assert plain[0].attributes == {}
