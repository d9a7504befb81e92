"""Functions as models, classes by name, domains, attributes and comparisons."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from detectors import InputError, Model, evaluate, train
from detectors.cli import main
from detectors.evaluation import kept
from tests.detectors.evaluation.scenes import CLASSES, find_squares, finder, write_scenes
from tests.detectors.tiny import tiny

SQUARES = "python:tests.detectors.evaluation.scenes:find_squares"

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def day(tmp_path):
    return write_scenes(tmp_path / "day")


def scores(report, metric="voc_ap50"):
    return {name: row[metric] for name, row in report["conditions"].items()}


def test_the_command_with_domains_whose_classes_are_in_another_order(day, tmp_path, capsys):
    write_scenes(tmp_path / "a=b", light=101, classes=(None, "Green", "blue"))  # two are too dark
    write_scenes(tmp_path / "night", light=50)
    words = ["--data", "day", "--domain", "dusk=a=b", "--domain", "night=night", "--json"]
    assert main(["evaluate", SQUARES, *words]) == 0
    report = json.loads(capsys.readouterr().out)
    assert scores(report) == {"clean": 1, "domain/dusk": 0.5, "domain/night": 0}
    assert report["means"]["domain_mpc"]["voc_ap50"] == 0.25
    assert report["notes"] == ["domain/dusk has no boxes of red: its mean is of the others."]
    assert Path(report["files"]["html"]).resolve().parent == tmp_path / "evaluation"


def test_splits_beside_the_tested_one_are_domains_until_others_are_named(tmp_path):
    for at, name in enumerate(["train", "tune/clear", "tune/night", "test/night", "test/fog"]):
        write_scenes(tmp_path / "all" / name, light=50 if name == "tune/night" else 250 - 9 * at)
    options = {"data": "all", "split": "tune/clear"}
    assert scores(evaluate(finder(), **options)) == {"clean": 1, "domain/night": 0}
    named = evaluate(finder(), domain=["dark=test/night", "test/fog"], **options)
    assert scores(named) == {"clean": 1, "domain/dark": 1, "domain/test/fog": 1}


def test_a_domain_that_was_trained_on_is_a_problem(tmp_path):
    for name, light in (("all/train", 250), ("all/val", 200), ("far", 250)):
        write_scenes(tmp_path / name, light=light)
    (problem,) = evaluate(finder(), data="all", domain={"night": "far"})["problems"]
    assert problem.startswith("4 × image of night that is also in train")


def test_attributes_split_the_images_and_detect_none_twice(tmp_path):
    times = [{"time": "day"}, {"time": "dusk"}, {"time": "dusk"}, {}]
    write_scenes(tmp_path / "d", light=101, attributes=times.__getitem__)
    seen = []
    report = evaluate(
        lambda x: seen.append(x) or find_squares(x), classes=CLASSES, data="d", by=["time"]
    )
    expected = {"clean": 0.5, "by/time=(none)": 0, "by/time=day": 1, "by/time=dusk": 0.5}
    assert (scores(report), len(seen)) == (expected, 4)


def test_labels_and_images_may_lie_apart(day, tmp_path):
    (tmp_path / "far/labels").mkdir(parents=True)
    labels = shutil.move(day / "annotations.json", tmp_path / "far/labels")
    with pytest.raises(InputError, match="--images"):
        evaluate(finder(), data=labels)
    night = write_scenes(tmp_path / "night", light=50)  # whose own images win
    report = evaluate(finder(), data=labels, domain={"night": night}, images=day)
    assert scores(report) == {"clean": 1, "domain/night": 0}


def test_renames_join_classes_of_the_model_and_of_the_data(day):
    model = finder(classes=["truck", "bus", "kite"])
    report = evaluate(model, data=day, rename={"truck": "red", "bus": "Red", "green": "red"})
    by_class = {x: y["ap50"] for x, y in report["conditions"]["clean"]["per_class"].items()}
    assert (by_class, report["summary"]) == ({"red": 1, "blue": None}, {"clean": 1})
    assert [x.rpartition(": ")[2] for x in report["notes"]] == ["blue.", "kite."]


def test_models_are_compared_on_the_same_draws_and_the_same_classes(tmp_path):
    write_scenes(tmp_path / "d", 30, light=114)  # half are too dark
    models = [finder(), finder(classes=["red", "green", "x"]), finder(50)]
    first, twin, keen = evaluate(models, data="d", metric="voc_ap50")
    assert [x["model"] for x in (first, twin, keen)] == ["from 100", "from 100 (2)", "from 50"]
    own = first["intervals"]["clean"][""]
    assert own == pytest.approx({"value": 0.5, "low": 10 / 30, "high": 20 / 30}, abs=0.034)
    assert twin["differences"]["clean"] == dict.fromkeys(
        ["", "red", "green"], dict.fromkeys(own, 0)
    )
    gain = {"value": 0.5, "low": 1 - own["high"], "high": 1 - own["low"]}
    assert keen["differences"]["clean"][""] == pytest.approx(gain)
    row = next(csv.DictReader(Path(keen["files"]["csv"]).read_text().splitlines()))
    assert (row["low"], float(row["difference_low"])) == ("1.0", pytest.approx(gain["low"]))
    assert len({x["files"]["html"] for x in (first, twin, keen)}) == 1


def test_a_class_that_one_model_lacks_is_in_no_mean(day):
    blind = Model(lambda x: [y[:2] for y in find_squares(x)], CLASSES)
    assert evaluate(blind, data=day, metric="voc_ap50")["summary"]["clean"] == pytest.approx(2 / 3)
    reports = evaluate([blind, finder(classes=["red", "green", "x"])], data=day)
    assert [x["summary"]["clean"] for x in reports] == [1, 1]


@pytest.mark.parametrize("prints", [(None, None), ("a", "b")])
def test_another_model_of_the_same_name_never_gets_kept_detections(day, prints):
    first, second = (
        evaluate(finder(least, name="m", fingerprint=own), data=day)
        for least, own in zip((100, 255), prints, strict=True)
    )
    assert (first["summary"]["clean"], second["summary"]["clean"]) == (1, 0)
    assert json.loads(Path(first["files"]["json"]).read_text()) == first
    assert "matched no box at all" in second["notes"][0]


def test_a_long_condition_resumes_inside_and_other_options_detect_nothing(day, monkeypatch):
    monkeypatch.setattr(kept, "PART", 3)
    calls = []

    def detect(pixels):
        calls.append(pixels.max())
        if len(calls) == 4:
            raise KeyboardInterrupt
        return find_squares(pixels)

    model = Model(detect, CLASSES, fingerprint="1")
    with pytest.raises(KeyboardInterrupt):
        evaluate(model, data=day)
    assert evaluate(model, data=day)["summary"]["clean"] == 1
    assert evaluate(model, data=day, rename={"red": "blue"}, metric="ap")["summary"]["clean"] == 1
    assert calls == [250, 249, 248, 247, 247]


def test_a_model_may_return_tensors_in_a_dict_and_spoil_its_input():
    def detect(pixels):
        pixels[:] = 0
        boxes = torch.tensor([[1, 2, 3, 4]], dtype=torch.bfloat16, requires_grad=True)
        return {"labels": torch.tensor([90]), "boxes": boxes, "scores": [0.5], "masks": None}

    model, image = Model(detect, {90: "b", 1: "a"}), np.ones((4, 4, 3), np.uint8)
    assert [x.tolist() for x in model(image)] == [[[1, 2, 3, 4]], [0.5], [1]]
    assert (model.classes, model.category_ids, image.min()) == (["a", "b"], [1, 90], 1)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "must return boxes, scores and labels"),
        ({"boxes": []}, "has no 'scores'"),
        (([[0, 0, 1, 1]], [1, 1], [0]), r"shapes are \[1, 4\], \[2\], \[1\]"),
        (([[5, 5, 2, 2]], [1], [0]), "is no x0, y0, x1, y1"),
        (([[0, 0, 1, 1]], [np.nan], [0]), "not finite"),
        (([[0, 0, 1, 1]], [1], [3]), "label 3 is none of its 3 classes"),
        (([[0, 0, 1, 1]], [1], [-1]), "label -1"),
        (([[0, 0, 1, 1]], [0], [0.9]), "label 0.9"),
    ],
)
def test_a_wrong_result_is_named(result, message):
    with pytest.raises(InputError, match=message):
        Model(lambda _: result, CLASSES)(np.ones((4, 4, 3), np.uint8))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (SQUARES, {"data": None}, "with --data"),
        (SQUARES, {"domain": ["night=nowhere"]}, "domain night: .*nowhere"),
        (SQUARES, {"domain": ["night"]}, "no images in a split 'night'"),
        (SQUARES, {"domain": ["a=day", "a=b"]}, "'a' twice"),
        (SQUARES, {"domain": ["a=day"], "skip": ["domains"]}, "asked for and skipped"),
        (SQUARES, {"domain": ["a=other"]}, "domain/a has boxes only of .*: eel"),
        (SQUARES, {"rename": ["red"]}, "NAME=VALUE"),
        (SQUARES, {"rename": ["gren=red"]}, "Did you mean green"),
        (SQUARES, {"by": ["weather"]}, "no image has an attribute 'weather'"),
        (SQUARES, {"metric": "map"}, "no metric 'map'"),
        (SQUARES, {"checkpoint": "best"}, "only one"),
        (SQUARES, {"classes": ["a"]}, "for a function"),
        ("python:json:loads", {}, "`classes`"),
        ("python:absent:model", {}, "No module named 'absent'"),
        ("torchvision:resnet50", {}, "fasterrcnn_resnet50_fpn"),
        ("onnx:model.onnx", {}, "begin with one of hf:, ultralytics:"),
        ([], {}, "empty"),
        ([finder(x, name="m", fingerprint="v1") for x in (1, 2)], {}, "two models are called m"),
        (SQUARES, {"domain": {"a": ["day"]}}, "a name or a path"),
    ],
)
def test_mistakes_are_refused_before_any_work(day, tmp_path, model, options, message):
    write_scenes(tmp_path / "other", 1, classes=["eel"])
    with pytest.raises(InputError, match=message):
        evaluate(model, **{"data": day} | options)
    assert not (tmp_path / "evaluation").exists()


def test_predict_takes_the_same_models_and_renames(day, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from tests.detectors.evaluation.scenes import finder\n"
        "model = finder(classes=['truck', 'green', 'kite'])"
    )
    words = ["python:mine:model", SQUARES, "day/annotations.json", "--rename", "truck=red"]
    assert main(["predict", *words]) == 0
    assert "leaves out: kite" in capsys.readouterr().err
    for number, expected in ((1, 2 / 3), (2, 1)):
        found = f"predictions/detections-{number}.json"
        assert main(["score", "day/annotations.json", found, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["ap"] == pytest.approx(expected)


def test_two_functions_with_one_fingerprint_stay_apart(day):
    reports = evaluate([finder(x, fingerprint="v1") for x in (100, 255)], data=day)
    assert [x["summary"]["clean"] for x in reports] == [1, 0]


def test_too_few_images_give_no_interval_and_nor_does_a_mean_of_them(day, tmp_path):
    write_scenes(tmp_path / "few", 3, light=101)
    write_scenes(tmp_path / "more", 5, light=101)
    found = evaluate(finder(), data=day, domain=["few=few", "more=more"])["intervals"]
    known = {x: {z["low"] is not None for z in y.values()} for x, y in found.items()}
    expected = {"clean": True, "domain/few": False, "domain/more": True, "domain_mpc": False}
    assert known == {name: {x} for name, x in expected.items()}


def test_a_domain_is_not_scored_on_clean_images_of_the_same_names(day, tmp_path):
    write_scenes(tmp_path / "fog", light=50, classes=["red"])
    for name in ("day", "fog"):
        (tmp_path / "a/b/c" / name).mkdir(parents=True)
        shutil.move(tmp_path / name / "annotations.json", tmp_path / "a/b/c" / name)
    options = {"data": "a/b/c/day/annotations.json", "domain": ["fog=a/b/c/fog/annotations.json"]}
    with pytest.raises(InputError, match="lead to the clean set's images"):
        evaluate(finder(), images=day, **options)
    assert scores(evaluate(finder(), images=tmp_path, **options)) == {"clean": 1, "domain/fog": 0}


def test_new_names_that_differ_in_spelling_are_one(day):
    report = evaluate(finder(), data=day, rename={"red": "Warm_Colour", "green": "warm colour"})
    assert list(report["conditions"]["clean"]["per_class"]) == ["Warm_Colour", "blue"]


def test_a_part_that_lacks_a_class_says_so(tmp_path):
    path = write_scenes(tmp_path / "d", 2, attributes=lambda at: {"n": at}) / "annotations.json"
    labels = json.loads(path.read_text())
    path.write_text(json.dumps(labels | {"annotations": labels["annotations"][:-1]}))
    (note,) = evaluate(finder(), data="d", by=["n"], severities=range(1, 6))["notes"]
    assert note.startswith("by/n=1 has no boxes of blue")


def test_conditions_may_each_have_their_own_splits(tmp_path):
    for at, name in enumerate(["day/train", "day/val", "night/train", "night/val"]):
        write_scenes(tmp_path / "all" / name, 1, light=200 - 50 * at)
    for named in ([], ["night"]):
        report = evaluate(finder(), data="all", split="day/val", domain=named)
        assert scores(report) == {"clean": 1, "domain/night": 0}


def test_a_holdout_is_of_the_runs_own_data_and_a_leak_is_named(few_images, trained_run, tmp_path):
    train(tiny("yolo", few_images, {"train.holdout": 0.25, "train.max_steps": 1}), "held")
    moved = shutil.copytree(few_images, "moved")
    report, _ = evaluate(["held", trained_run], data=moved)
    assert (report["split"], report["conditions"]["clean"]["images"]) == ("holdout", 2)
    (leak,) = [x for x in report["notes"] if "was trained on" in x]
    assert leak.endswith(f"{trained_run.name} was trained on 2 of the images of clean.")
    other = evaluate("held", data=write_scenes(tmp_path / "other", 8, classes=["disc"]))
    assert other["conditions"]["clean"]["images"] == 8
