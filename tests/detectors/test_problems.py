"""What the readers find reaches the user through every command, and outputs can be read back."""

import json
import shutil
from dataclasses import replace

import pytest

from detectors import Predictor, evaluate, open_dataset
from detectors.data import coco
from detectors.data.toy import write_toy
from detectors.training import inputs
from tests.detectors.study.support import SHRUNK, write_study
from tests.detectors.test_content import FOG, run
from tests.detectors.tiny import tiny
from tests.detectors.water.test_style import QUICK

UNLABELLED = "1 × image without a label file"


@pytest.fixture
def damaged(tmp_path):
    data = write_toy(tmp_path / "data", train=2, val=2, size=48)
    (data / "labels/val/val_0001.txt").unlink()
    return data


@pytest.mark.parametrize(
    ("command", "reports"),
    [
        ("train", "metrics.json"),
        ("evaluate", "*.json"),
        ("study", "study.md"),
        ("styles", "styles.json"),
        ("corrupt", None),
        ("water", None),
    ],
)
def test_every_command_tells_the_problems(command, reports, damaged, trained_run, tmp_path, capsys):
    out, config = tmp_path / "out", trained_run / "config.yaml"
    words = {
        "train": ["--config", config, "--data", damaged, "--train.max_steps", 1, "--out", out],
        "evaluate": [trained_run, "--data", damaged, "--split", "val", "--out", out],
        "study": [write_study(tmp_path, settings=SHRUNK), "--data", damaged, "--out", out],
        "styles": [damaged, out, *QUICK],
        "corrupt": [damaged, out, *FOG, "--workers", 0],
        "water": [damaged, out, "--workers", 0],
    }
    assert run(command, *words[command]) == 0
    assert UNLABELLED in capsys.readouterr().err
    if reports:
        (report,) = out.glob(reports)
        assert "without a label file" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("severities", [["1"], ["1", "2"]])
def test_predict_reads_the_labels_that_corrupt_writes(severities, trained_run, tmp_path, capsys):
    data, copies, out = Predictor.load(trained_run).config.data, tmp_path / "c", tmp_path / "p"
    chosen = ["--split", "train", "--corruptions", "pixelate", "--severities", *severities]
    assert run("corrupt", data, copies, *chosen, "--workers", 0) == 0
    labels = copies / "annotations.json"
    assert run("predict", trained_run, labels, "--out", out, "--no-pictures") == 0
    report = evaluate(
        trained_run, corruptions="pixelate", severities=severities, stored=copies, out=tmp_path
    )
    for severity, found in zip(severities, sorted(out.rglob("detections.json")), strict=True):
        capsys.readouterr()
        assert run("score", labels, found, "--json") == 0
        expected = report["conditions"][f"corruption/pixelate/{severity}"]["ap50"]
        assert json.loads(capsys.readouterr().out)["ap50"] == pytest.approx(expected, abs=0.01)
        assert expected > 0.5


def test_predictions_on_a_folder_are_scored_by_name(trained_run, few_images, tmp_path, capsys):
    dataset, truth = open_dataset(few_images), tmp_path / "truth.json"
    samples = dataset.split("train")[::-1]
    coco.write_json(truth, replace(dataset, category_ids=[3, 1, 2]), samples, ".jpg")
    assert run("predict", trained_run, few_images / "images/train", "--out", tmp_path / "p") == 0
    capsys.readouterr()
    assert run("score", truth, tmp_path / "p/detections.json", "--json") == 0
    expected = evaluate(trained_run, out=tmp_path)["conditions"]["clean"]["ap50"]
    assert json.loads(capsys.readouterr().out)["ap50"] == pytest.approx(expected, abs=0.01)
    assert expected > 0.5


def test_water_keeps_difficult_boxes_and_crowds(few_images, tmp_path):
    dataset, data = open_dataset(few_images), tmp_path / "data"
    for split in ("train", "val"):
        first, second = dataset.split(split)[:2]
        first.difficult[0] = second.crowd[0] = True
        shutil.copytree(few_images / "images" / split, data / split)
        coco.write_json(data / split / "labels.json", dataset, [first, second], ".jpg")
    assert run("water", data, tmp_path / "out", "--workers", 0) == 0
    for split in ("val", "val_type8"):
        copies = open_dataset(tmp_path / "out").split(split)
        for copy, sample in zip(copies, dataset.split("val")[:2], strict=True):
            assert copy.boxes == pytest.approx(sample.boxes)
            assert [*copy.difficult, *copy.crowd] == [*sample.difficult, *sample.crowd]


def test_a_run_whose_class_was_numbered_scores_on_the_plain_name(trained_run, tmp_path):
    """0.1.0 gave a class's own name to Roboflow's empty parent category."""
    predictor = Predictor.load(trained_run)
    numbered = replace(predictor, classes=["disc", "square (2)", "triangle"])
    before, after = (evaluate(x, out=tmp_path)["conditions"] for x in (predictor, numbered))
    assert after == before


def test_a_holdout_among_identical_images_starts_and_says_so(tmp_path):
    data = write_toy(tmp_path, train=2, val=0, size=32)
    shutil.copy(data / "images/train/train_0000.jpg", data / "images/train/train_0001.jpg")
    _, dataset = inputs.resolve(tiny("yolo", data, {"train.holdout": 0.5}))
    assert [len(dataset.split(x)) for x in ("train", "holdout")] == [1, 1]
    assert "copy of a held-out image" in dataset.problems[0].kind
