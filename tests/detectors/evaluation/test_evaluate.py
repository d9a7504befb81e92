import csv
import json
import os
from dataclasses import replace
from pathlib import Path

import diskcache
import numpy as np
import pytest
from PIL import Image

from detectors.config import WaterConfig
from detectors.evaluation.copies import write_corruptions
from detectors.evaluation.evaluate import evaluate
from detectors.evaluation.report import format_report
from physaug_cuda.io import InputError
from tests.detectors.evaluation.support import FakePredictor, make_dataset, make_pixels

WATERS = [f"water/{number}" for number in range(1, 9)]


pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def predictor(out):
    return FakePredictor(out)


def test_the_files_hold_the_report(dataset, out):
    report = evaluate(FakePredictor(out, {"clean": 1}), data=dataset)
    assert report["summary"] == {"clean": 0.5}
    path = Path(report["files"]["json"])
    assert (path.parent, json.loads(path.read_text())) == (out / "evaluation", report)
    rows = csv.DictReader(Path(report["files"]["csv"]).read_text().splitlines())
    cells = [(row["class"], row["voc_ap50"], row["ap_large"]) for row in rows]
    assert cells == [("", "0.5", ""), ("cat", "1.0", ""), ("dog", "0.0", "")]


def test_the_domains_mpc_leaves_out_the_source_domain(dataset, out):
    dataset.splits.update(night=dataset.split("val")[:1], rain=dataset.split("val")[1:])
    dataset.domains.extend(["night", "rain"])
    predictor = FakePredictor(out, {"clean": 1, "domain/night": 0, "domain/rain": 1})
    summary = evaluate(predictor, data=dataset)["summary"]
    assert summary == {"clean": 0.5, "domain_mpc": 0.25, "relative_domain_mpc": 0.5}
    assert list(predictor.shown["domain/night"]) == ["a"]
    assert list(evaluate(predictor, data=dataset, skip=["domains"])["conditions"]) == ["clean"]


def test_water_is_seen_only_if_it_was_trained_on(dataset, out):
    water = WaterConfig(train=True, types=[1, 2])
    predictor = FakePredictor(out, {"water/2": 1, "water/3": 0, "water/8": 0}, water=water)
    report = evaluate(predictor, data=dataset)
    expected = {"clean": 1, "water_seen": 0.75, "water_1_to_7": 5.5 / 7, "water_8": 0}
    assert report["summary"] == pytest.approx(expected)
    assert len({images["a"].tobytes() for images in predictor.shown.values()}) == 9
    table = format_report(report)
    assert [n for n in range(1, 9) if f"type {n} (unseen)" in table] == [3, 4, 5, 6, 7, 8]


def test_water_on_request(predictor, dataset):
    report = evaluate(predictor, data=dataset, water=True)
    assert list(report["conditions"]) == ["clean", *WATERS]
    assert "water_seen" not in report["summary"]


def test_a_data_sets_own_water_types_are_tested_and_watched(predictor, dataset, tmp_path):
    dataset.splits["val_type8"] = twins = make_dataset(tmp_path / "type8").split("val")
    assert list(evaluate(predictor, data=dataset)["conditions"]) == ["clean", "water/8"]
    Image.fromarray(make_pixels(seed=9)).save(twins[2].path, compress_level=0)
    evaluate(predictor, data=dataset)
    assert np.array_equal(predictor.shown["water/8"][twins[2].name], make_pixels(seed=9))


def test_stored_corruptions_are_read_back_and_none_may_be_missing(dataset, out, tmp_path):
    stored, options = tmp_path / "stored", {"corruptions": "fog", "severities": [1, 2]}
    write_corruptions(dataset, "val", stored, [("fog", 1), ("fog", 2)], workers=0)
    on_the_fly, from_disk = FakePredictor(out), FakePredictor(out)
    evaluate(on_the_fly, data=dataset, **options)
    evaluate(from_disk, data=dataset, stored=stored, **options)
    np.testing.assert_equal(
        {"clean": on_the_fly.shown["clean"]} | from_disk.shown, on_the_fly.shown
    )

    (stored / "fog" / "2" / "city" / "b.png").unlink()
    fresh = FakePredictor(tmp_path / "fresh")
    with pytest.raises(InputError, match="fog/2 has no copy of city/b"):
        evaluate(fresh, data=dataset, stored=stored, **options)
    assert not fresh.shown


def test_slow_corruptions_are_cached_unless_that_is_switched_off(predictor, dataset, user_cache):
    options = {"data": dataset, "corruptions": "brightness"}
    assert evaluate(predictor, severities=[1], cache="none", **options)["cache"] is None
    assert not user_cache.exists()
    assert evaluate(predictor, severities=[2], **options)["cache"] == str(user_cache)
    assert len(diskcache.Cache(user_cache)) == 3


def test_classes_are_matched_by_name(dataset, out):
    predictor = FakePredictor(out, classes=["dog", "bird", "cat"])
    assert evaluate(predictor, data=dataset)["summary"]["clean"] == 1
    report = evaluate(predictor, data=replace(dataset, classes=["cat", "fox"]))
    assert report["summary"]["clean"] == 1
    assert "no mean includes: fox" in format_report(report)


def test_the_confidence_cut_is_marked_and_replaces_no_other_report(predictor, dataset):
    standard, cut = (evaluate(predictor, data=dataset, min_score=score) for score in (None, 0.5))
    assert (standard["summary"]["clean"], cut["summary"]["clean"]) == (1, 0.5)
    assert "not standard AP" in format_report(cut)
    assert json.loads(Path(standard["files"]["json"]).read_text()) == standard


def test_a_limit_takes_the_same_images_under_every_condition(predictor, dataset):
    evaluate(predictor, data=dataset, limit=2, corruptions="contrast", severities=[1])
    clean, corrupted = map(list, predictor.shown.values())
    assert (len(clean), clean) == (2, corrupted)


def test_a_stopped_evaluation_goes_on_where_it_was(dataset, out):
    class Stopped(FakePredictor):
        def detect_samples(self, samples, read, label):
            if label.endswith("contrast/4"):
                raise KeyboardInterrupt
            return super().detect_samples(samples, read, label)

    with pytest.raises(KeyboardInterrupt):
        evaluate(Stopped(out), data=dataset, corruptions="contrast")
    predictor = FakePredictor(out)
    report = evaluate(predictor, data=dataset, corruptions="contrast")
    assert list(predictor.shown) == ["corruption/contrast/4", "corruption/contrast/5"]
    assert report == evaluate(predictor, data=dataset, corruptions="contrast")


CHANGES = {
    "weights": lambda predictor, _: setattr(predictor, "fingerprint", "other"),
    "image": lambda _, sample: Image.new("RGB", (64, 48)).save(sample.path),
    "damage": lambda predictor, _: [
        path.write_text("{") for path in predictor.path.parent.rglob("*.npz")
    ],
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_kept_detections_are_never_stale(predictor, dataset, change):
    options = {"data": dataset, "corruptions": "contrast", "severities": [1]}
    evaluate(predictor, **options)
    predictor.shown.clear()
    change(predictor, dataset.split("val")[-1])
    evaluate(predictor, **options)
    assert list(predictor.shown) == ["clean", "corruption/contrast/1"]


def test_corrected_labels_are_scored_without_detecting_again(predictor, dataset):
    evaluate(predictor, data=dataset)
    predictor.shown.clear()
    dataset.split("val")[-1].boxes[0] += 30
    assert evaluate(predictor, data=dataset)["summary"]["clean"] == pytest.approx(5 / 6)
    assert not predictor.shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"severities": [1]}, "need corruptions"),
        ({"limit": 0}, "limit must .* 1"),
        ({"min_score": 0.01}, "run's own 0.05"),
        ({"min_score": 50}, "to 1"),
        ({"split": "night"}, "no images in a split 'night'"),
        ({"out": Path(__file__) / "out"}, "cannot write"),
    ],
)
def test_bad_options_are_refused_before_any_work(predictor, dataset, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(predictor, data=dataset, **options)
    assert not predictor.shown


def test_data_with_no_class_in_common_leaves_no_folder(predictor, dataset, tmp_path):
    with pytest.raises(InputError, match="share no name"):
        evaluate(predictor, data=replace(dataset, classes=["eel"]), out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_stored_copy_past_the_size_limit_is_refused(predictor, dataset, out):
    write_corruptions(dataset, "val", out, [("contrast", 1)], workers=0)
    os.truncate(next(out.rglob("*.png")), (1 << 34) + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        evaluate(predictor, data=dataset, stored=out, corruptions=["contrast"], severities=[1])


def test_data_with_no_class_in_common_is_refused(predictor, dataset):
    with pytest.raises(InputError, match="share no name"):
        evaluate(predictor, data=replace(dataset, classes=["eel", "fox"]))
