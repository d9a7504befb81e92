import json

import pytest

from detectors.cli.datasets import score
from detectors.data import open_dataset
from detectors.data.coco import category_ids, image_ids, write_json
from detectors.data.coco_json import read_results, read_truth
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    coco_file,
    lay_out,
    names,
    photo,
    places,
    voc_object,
    voc_sample,
    write,
)

FOUND = {"image_id": 1, "category_id": 7, "bbox": [15, 10, 30, 20], "score": 0.5}


@pytest.mark.parametrize(
    ("index", "images"),
    [
        ("annotations/instances_{}2017.json", "{}2017"),
        ("annotations/{}.json", "images/{}"),
        ("{}/_annotations.coco.json", "{}"),
        ("{}/labels.json", "{}/data"),
    ],
)
def test_layouts(tmp_path, index, images):
    for split in ("train", "valid"):
        photo(tmp_path / images.format(split) / "a.jpg")
        path = write(tmp_path / index.format(split), coco_file())
    write(tmp_path / "annotations/captions_train2017.json", {"images": []})
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.problems) == ("coco", [])
    assert names(dataset) == {"train": ["a"], "val": ["a"]}
    for (sample,) in (dataset.split("val"), open_dataset(path).split("val")):
        assert sample.path == tmp_path / images.format("valid") / "a.jpg"
        assert sample.boxes.tolist() == [BOX]


def test_ids_crowds_and_empty_images(tmp_path):
    file = coco_file(["b.jpg", "a.jpg"], [(90, "dog"), (0, "cat")])
    file["images"][1]["id"] = "frame-1"
    file["annotations"][0] |= {"iscrowd": 1, "area": 123}
    file["annotations"].append(file["annotations"][1] | {"image_id": 0, "category_id": 0})
    for name in "ab":
        photo(tmp_path / f"{name}.jpg")
    dataset = open_dataset(write(tmp_path / "all.json", file))
    empty, full = samples = dataset.split("train")
    assert (dataset.classes, category_ids(dataset)) == (["cat", "dog"], [0, 90])
    assert image_ids(samples) == ["frame-1", 0]
    assert empty.boxes.shape == (0, 4)
    assert full.labels.tolist() == [1, 0]
    assert (full.crowd.tolist(), full.areas.tolist()) == ([True, False], [123, 600])
    assert places(dataset) == ["all.json: annotations[1]", "dog"]  # a stray box, and only a crowd


def test_other_formats_are_numbered_from_one(tmp_path):
    for name in "ab":
        voc_sample(tmp_path, name, voc_object(name))
    dataset = open_dataset(tmp_path)
    assert category_ids(dataset) == image_ids(dataset.split("train")) == [1, 2]


def test_names_are_distinct_and_stay_inside_a_folder(tmp_path):
    files = ["a.jpg", "a.png", "../../b.jpg", "/c/d.jpg", "e\\f.jpg"]
    dataset = open_dataset(write(tmp_path / "all.json", coco_file(files)))
    assert names(dataset) == {"train": ["a~1", "a~2", "b", "c/d", "e/f"]}


def test_categories_are_matched_by_name(tmp_path):
    train = coco_file(categories=[(1, "cat"), (2, "dog")])
    val = coco_file(categories=[(1, "dog"), (2, "ant"), (3, "cat")])
    dataset = open_dataset(lay_out(tmp_path, {"train.json": train, "val.json": val}))
    assert (dataset.classes, category_ids(dataset)) == (["cat", "dog", "ant"], [1, 2, 3])
    assert [x.labels.tolist() for (x,) in dataset.splits.values()] == [[0], [1]]
    assert "ant" in places(dataset)


@pytest.mark.parametrize(("parent", "classes"), [("bee", ["bee"]), ("insects", ["insects", "bee"])])
def test_roboflows_parent_category_does_not_take_a_name(tmp_path, parent, classes):
    file = coco_file(categories=[(1, "bee"), (0, parent)])
    file["categories"][0]["supercategory"] = parent
    dataset = open_dataset(lay_out(tmp_path, "a.jpg", {"_annotations.coco.json": file}))
    assert (dataset.classes, dataset.problems) == (classes, [])
    assert dataset.classes[dataset.split("train")[0].labels[0]] == "bee"


@pytest.mark.parametrize(
    ("change", "problems"),
    [
        ({"bbox": [0.25, 0.25, 0.5, 0.5], "area": 0.25}, ["a.json"]),
        ({"bbox": [0.25, 0.25, 0.5, 0.5], "area": 600}, ["a.json"]),
        ({"bbox": None, "segmentation": [[15, 10, 20, 10, 20, 20], [40, 30, 45, 30, 45, 25]]}, []),
        ({"bbox": [], "segmentation": [[15, 10, 45, 10, 45, 30]]}, []),
        ({"bbox": ["15", "10", "30", "20"], "iscrowd": "0", "category_id": "1"}, []),
    ],
)
def test_spellings_of_a_box(tmp_path, change, problems):
    file = coco_file()
    file["annotations"][0] |= change
    dataset = open_dataset(lay_out(tmp_path, "a.jpg", {"a.json": file}))
    (sample,) = dataset.split("train")
    assert (sample.boxes.tolist(), sample.areas.tolist()) == ([BOX], [600])
    assert places(dataset) == problems


@pytest.mark.parametrize(
    ("bbox", "tool", "size", "problems"),
    [
        ([5, 5, 10, 10], "Label Studio", (60, 40), 0),
        ([5, 45, 10, 10], "", (60, 40), 0),
        ([45, 5, 10, 10], "", (40, 60), 0),
        ([5, 5, 10, 10], "", (40, 60), 1),
    ],
)
def test_a_turned_photo_that_is_declared_as_stored(tmp_path, bbox, tool, size, problems):
    photo(tmp_path / "a.jpg", orientation=6)
    file = coco_file() | {"info": {"contributor": tool}}
    file["annotations"][0]["bbox"] = bbox
    dataset = open_dataset(write(tmp_path / "result.json", file))
    (sample,) = dataset.split("train")
    assert (sample.size, sample.as_stored) == (size, size == (40, 60))
    assert (sample.boxes[0, :2].tolist(), len(dataset.problems)) == (bbox[:2], problems)


def test_difficult_boxes_are_crowds_only_for_other_tools(tmp_path):
    voc_sample(tmp_path / "voc", "a", voc_object(), voc_object(extra="<difficult>1</difficult>"))
    source = open_dataset(tmp_path / "voc")
    write_json(path := tmp_path / "out/a.json", source, source.split("train"), ".png")
    assert [x["iscrowd"] for x in json.loads(path.read_text())["annotations"]] == [0, 1]
    for (sample,) in (open_dataset(path).split("train"), read_truth(path).split("val")):
        assert (sample.difficult.tolist(), sample.crowd.any()) == ([False, True], False)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("annotations", {"category_id": 2}, "category_id 2 is not among"),
        ("annotations", {"category_id": 1.5}, "category_id .* 1.5"),
        ("annotations", {"bbox": [1, 2, 3]}, "bbox must be"),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, "bbox .* nan"),
        ("images", {"id": 0}, "the image id 0 is used twice"),
        ("images", {"id": None}, "id .* None"),
        ("images", {"height": 10**9}, ".* past the limit"),
    ],
)
def test_bad_records_are_refused_by_position(tmp_path, part, change, message):
    file = coco_file(["a.jpg", "b.jpg"])
    file[part][1] |= change
    with pytest.raises(InputError, match=rf"all\.json: {part}\[1\]: {message}"):
        open_dataset(write(tmp_path / "all.json", file))


@pytest.mark.parametrize(
    ("text", "message"),
    [("{\n,", ":2: this is not JSON"), ("[]", " is no COCO"), ("[" * 10**6, " nests too deeply")],
    ids=["broken", "results", "deep"],
)
def test_other_json_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"all\.json{message}"):
        open_dataset(write(tmp_path / "all.json", text))


@pytest.fixture
def truth(tmp_path):
    file = coco_file(["a.jpg", "b.jpg"], [(7, "cat")])
    file["annotations"][0] |= {"bbox": [-5, 0, 100, 0], "ignore": 1}
    file["annotations"][1] |= {"category_id": 8}
    return read_truth(write(tmp_path / "truth.json", file))


def test_truth_is_what_pycocotools_counts(truth):
    first, second = truth.split("val")
    assert (first.boxes.tolist(), first.difficult.tolist()) == ([[-5, 0, 95, 0]], [False])
    assert len(second.boxes) == 0


@pytest.mark.parametrize("results", [[FOUND], {"annotations": [FOUND | {"image_id": "1"}]}])
def test_results(tmp_path, truth, results):
    none, one = read_results(write(tmp_path / "found.json", results), truth)
    assert none.boxes.shape == (0, 4)
    assert [x.tolist() for x in one] == [[BOX], [0.5], [0]]


@pytest.mark.parametrize("results", [[], [FOUND | {"category_id": 8}]])
def test_results_that_count_for_nothing(tmp_path, truth, results):
    before = len(truth.problems)
    found = read_results(write(tmp_path / "found.json", results), truth)
    assert [len(x.scores) for x in found] == [0, 0]
    assert len(truth.problems) == before + len(results)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([FOUND, FOUND | {"image_id": 5}], r"detections\[1\]: .* no image with the id 5"),
        ([FOUND | {"score": None}], r"detections\[0\]: score .* None"),
        ([5], r"detections\[0\] .* 5"),
        ({}, "detections .* list"),
    ],
)
def test_bad_results(tmp_path, truth, results, message):
    with pytest.raises(InputError, match=rf"found\.json: {message}"):
        read_results(write(tmp_path / "found.json", results), truth)


def scored(tmp_path, files, results):
    """The truth has a cat on each image, and no dog."""
    truth = write(tmp_path / "truth.json", coco_file(files, [(7, "cat"), (8, "dog")]))
    results = [FOUND | {"file_name": x} if isinstance(x, str) else FOUND | x for x in results]
    return score(str(truth), str(write(tmp_path / "found.json", results)), json=True)


@pytest.mark.parametrize(
    ("files", "results"),
    [
        (["a.jpg", "b.jpg"], ["b.jpg", "a.jpg"]),
        (["images/a.jpg", "images\\x\\a.jpg"], ["x/a.jpg", "images/a.jpg"]),
        (["a.jpg", "x/a.jpg"], ["fog/3/x/a.png", "fog/3/a.png"]),
        (["a.jpg", "a.png"], ["a.png", "a.jpg"]),
        (["a.jpg"], [{"file_name": "a.jpg", "category": "cat", "category_id": 8}]),
        ([None, None], [{"file_name": "a.jpg"}, {"file_name": "b.jpg", "image_id": 0}]),
    ],
)
def test_names_count_before_ids(tmp_path, capsys, files, results):
    scored(tmp_path, files, results)
    out, err = capsys.readouterr()
    assert (json.loads(out)["ap50"], err) == (pytest.approx(1), "")


@pytest.mark.parametrize(
    ("files", "results", "message"),
    [
        (["a.jpg", "b.jpg"], ["c.jpg"], "no image"),
        (["day/a.jpg", "b.jpg"], ["night/a.jpg"], "no image"),
        (["day/a.jpg", "night/a.jpg"], ["a.jpg"], "several images"),
        (["a.jpg"], ["fog/a.png", "snow/a.png"], "are both"),
        (["a.jpg", "b.jpg"], [{"category": "Cat"}], "no category 'Cat'"),
        (["a.jpg", "b.jpg"], [{"category": "dog"}, {"category": "kitten"}], "no category 'kitten'"),
    ],
)
def test_names_that_match_nothing_are_refused(tmp_path, files, results, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, files, results)


def test_score_tells_what_it_left_out(tmp_path, capsys):
    ant = {"category": "ant", "category_id": 3}
    scored(tmp_path, ["a.jpg", "b.jpg"], [{"category": "cat"}, ant])
    out, err = capsys.readouterr()
    assert (json.loads(out)["ap50"] > 0, "detections[1]" in err) == (True, True)
