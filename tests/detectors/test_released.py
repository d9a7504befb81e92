"""The runs, reports and folders that 0.1.0 wrote open, and give the scores that it gave."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import pytest
from PIL import Image

from detectors import InputError, evaluate, open_dataset
from detectors.cli import main
from detectors.evaluation.report import format_report
from tests.released import FIRST
from tests.released.test_library import IMAGES, assert_as_released

WRITTEN_IN = "/tmp/example"


@pytest.fixture(autouse=True)
def _as_it_was_left(tmp_path, monkeypatch):
    shutil.copytree(FIRST, tmp_path, dirs_exist_ok=True)
    for path in (*tmp_path.glob("*/.physaug-detect"), tmp_path / "run/config.yaml"):
        path.write_text(path.read_text().replace(WRITTEN_IN, str(tmp_path)))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report():
    [path] = Path("evaluation").glob("*.json")
    return json.loads(path.read_text())


def run(command):
    return main(command.split())


def stored(path):
    return json.loads(Path(path).read_text())


def ap50s(report):
    return {name: scores["ap50"] for name, scores in report["conditions"].items()}


def losses(path):
    with open(path, newline="") as file:
        return [float(row["loss"]) for row in csv.DictReader(file)]


def test_an_interrupted_run_ends_as_an_unbroken_one_did():
    assert run("train --out run") == 0
    assert losses("run/log.csv") == pytest.approx(losses("unbroken-log.csv"), rel=1e-4)
    actual, expected = stored("run/metrics.json"), stored("unbroken-metrics.json")
    assert actual.keys() >= expected.keys()
    assert (actual["step"], actual["ap50"]) == (60, pytest.approx(expected["ap50"], abs=1e-3))


def test_an_evaluation_gives_the_same_scores_and_keeps_the_old_report(report):
    asked = {"corruptions": ["gaussian_noise", "fog"], "severities": [3], "water": True}
    new = evaluate("run", data="data", split="train", stored="corrupted", out="evaluation", **asked)
    assert ap50s(new) == pytest.approx(ap50s(report), abs=0.02)
    assert new.keys() >= report.keys()
    assert stored(report["files"]["json"])["conditions"] == report["conditions"]


def test_old_copies_are_refused_for_a_retouched_image():
    path = Path("data/images/train/train_0003.jpg")
    Image.open(path).point(lambda level: 0.9 * level).save(path, quality=95)
    with pytest.raises(InputError, match=r"train_0003\.png is no copy"):
        evaluate(
            "run", data="data", split="train", stored="corrupted", corruptions="fog", severities=[3]
        )


def test_a_report_prints(report):
    assert f"{100 * report['summary']['corruption_mpc']:.1f}" in format_report(report)


@pytest.mark.parametrize("option", ["--report-only", "--data data"])
def test_a_studys_results_are_reported_and_not_run_again(option):
    assert run(f"study study.yaml --out study {option}") == 0
    assert stored("study/study.json")["rows"] == stored(FIRST / "study/study.json")["rows"]
    assert not Path("study/runs").exists()


def test_a_folder_of_corruptions_takes_more():
    assert run("corrupt data corrupted --split train --corruptions contrast --severities 3") == 0
    for path in (FIRST / "corrupted").glob("*/3/*.png"):
        assert path.relative_to(FIRST).exists()
    assert len(list(Path("corrupted/contrast/3").glob("*.png"))) == 4


def test_a_folder_of_water_types_opens_with_its_sources_labels_and_resumes():
    def check():
        source, written = open_dataset("data"), open_dataset("water")
        assert (written.classes, written.problems) == (source.classes, [])
        assert len(written.splits) == 2 + 7 + 8
        for split, samples in written.splits.items():
            originals = source.split("val" if split.startswith("val") else "train")
            for sample, original in zip(samples, originals, strict=True):
                assert sample.labels.tolist() == original.labels.tolist()
                assert sample.boxes == pytest.approx(original.boxes, abs=1e-4)

    check()
    Path("water/type3/train_0001.jpg").unlink()
    assert run("water data water --workers 0") == 0
    check()


def test_a_pickled_water_transform():
    transform = pickle.loads(Path("library/water.pickle").read_bytes())
    assert_as_released(transform(IMAGES), "water")
