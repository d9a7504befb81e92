import json

import pytest
from PIL import Image

from detectors.cli import main
from detectors.cli.datasets import score
from detectors.cli.runs import evaluate
from detectors.data import open_dataset
from detectors.data.toy import write_toy


def printed(capsys):
    return json.loads(capsys.readouterr().out)


def test_score_gives_what_pycocotools_gives_on_coco(data, capsys):
    folder = data / "annotations" / "coco_eval"
    score(folder / "ground_truth.json", folder / "detections.json", json=True)
    scores = printed(capsys)
    expected = [0.50365, 0.69697, 0.57167]
    assert [scores["ap"], scores["ap50"], scores["ap75"]] == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize("image_id", [0, "frame"])
@pytest.mark.parametrize("found", [0, 1])
def test_score_takes_any_ids_and_no_detections(tmp_path, capsys, image_id, found):
    box = {"image_id": image_id, "category_id": 0, "bbox": [1, 1, 8, 8]}
    truth = {
        "images": [{"id": image_id, "file_name": "a.jpg", "width": 10, "height": 10}],
        "categories": [{"id": 0, "name": "cat"}, {"id": 7, "name": "dog"}],
        "annotations": [{"id": 0, **box}],
    }
    paths = tmp_path / "truth.json", tmp_path / "found.json"
    for path, content in zip(paths, (truth, [{"score": 0.5, **box}] * found), strict=True):
        path.write_text(json.dumps(content))
    score(*paths)
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[2:4]]
    assert rows == [["cat", f"{100 * found}.0"], ["dog", "-"]]


def test_corrupt_names_a_broken_image_and_finishes_the_rest(tmp_path, out, capsys):
    write_toy(tmp_path / "toy", train=1, val=3)
    broken, *good = open_dataset(tmp_path / "toy").split("val")
    broken.path.write_bytes(broken.path.read_bytes()[:-500])
    options = ["--corruptions", "pixelate", "--severities", "1", "--workers", "0"]
    assert main(["corrupt", str(tmp_path / "toy"), str(out), *options]) == 1
    assert str(broken.path) in capsys.readouterr().err
    assert len(list(out.rglob("*.png"))) == len(good)


def test_evaluate_repeats_the_trainers_score(trained_run, out, capsys):
    evaluate([trained_run], corruptions=["fog"], severities=[5], out=out, json=True)
    report = printed(capsys)
    trained = json.loads((trained_run / "metrics.json").read_text())
    assert report["conditions"]["clean"]["ap50"] == pytest.approx(trained["ap50"])
    with Image.open(report["files"]["png"]) as plot:
        assert plot.format == "PNG"
    evaluate([trained_run], corruptions=["fog"], severities=[5], out=out)
    assert "mPC over 1 × 1 corruptions" in capsys.readouterr().out
