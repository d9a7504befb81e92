import pytest

from detectors.data import open_dataset
from detectors.data.coco import category_ids, image_ids, read_results, read_truth
from physaug_cuda.io import InputError
from tests.detectors.data.support import (
    BOX,
    coco_file,
    kinds,
    names,
    photo,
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
    assert kinds(dataset) == {"box of an image that is not listed (left out)": 1}


def test_other_formats_are_numbered_from_one(tmp_path):
    for name in "ab":
        voc_sample(tmp_path, name, voc_object(name))
    dataset = open_dataset(tmp_path)
    assert category_ids(dataset) == image_ids(dataset.split("train")) == [1, 2]


def test_names_are_distinct_and_stay_inside_a_folder(tmp_path):
    files = ["a.jpg", "a.png", "../../b.jpg", "/c/d.jpg", "e\\f.jpg"]
    dataset = open_dataset(write(tmp_path / "all.json", coco_file(files)))
    assert names(dataset) == {"train": ["a~1", "a~2", "b", "c/d", "e/f"]}


def test_splits_must_agree_on_categories(tmp_path):
    write(tmp_path / "train.json", coco_file())
    write(tmp_path / "val.json", coco_file(categories=[(1, "dog")]))
    with pytest.raises(InputError, match=r"val\.json: category 1 is 'dog' here, but 'cat'"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("annotations", {"category_id": 2}, "category_id 2 is not among"),
        ("annotations", {"category_id": 1.5}, "category_id must be a whole number"),
        ("annotations", {"bbox": [1, 2, 3]}, "bbox must be"),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, "each value of bbox must be a number"),
        ("images", {"id": 0}, "the image id 0 is used twice"),
        ("images", {"id": None}, "id must be a number, but is missing"),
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
    none, one = read_results(write(tmp_path / "found.json", results), truth, truth.split("val"))
    assert none.boxes.shape == (0, 4)
    assert [x.tolist() for x in one] == [[BOX], [0.5], [0]]


@pytest.mark.parametrize("results", [[], [FOUND | {"category_id": 8}]])
def test_results_that_count_for_nothing(tmp_path, truth, results, caplog):
    found = read_results(write(tmp_path / "found.json", results), truth, truth.split("val"))
    assert [len(x.scores) for x in found] == [0, 0]
    assert len(caplog.messages) == len(results)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([FOUND, FOUND | {"image_id": 5}], r"detections\[1\]: .* no image with the id 5"),
        ([FOUND | {"score": None}], r"detections\[0\]: score must be a number"),
        ([5], r"detections\[0\]: expected an object"),
        ({}, "expected a list of detections"),
    ],
)
def test_bad_results(tmp_path, truth, results, message):
    with pytest.raises(InputError, match=rf"found\.json: {message}"):
        read_results(write(tmp_path / "found.json", results), truth, truth.split("val"))
