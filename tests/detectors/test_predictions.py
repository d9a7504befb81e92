"""What users do with a trained run: predict, explain and export."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from detectors import InputError, Predictor, export, open_dataset, train
from detectors.cli import main
from detectors.data.images import read_sample
from detectors.inference.saliency import smoothgrad
from detectors.inference.scaling import scaled
from tests.detectors.tiny import DG_YOLO, tiny


@pytest.fixture(params=["trained_run", "trained_rcnn", "trained_anchor_free"])
def predictor(request, device):
    return Predictor.load(request.getfixturevalue(request.param), device=device.type)


@pytest.fixture
def sample(few_images):
    return open_dataset(few_images).split("train")[0]


def run(*words):
    return main(list(map(str, words)))


def test_boxes_are_in_the_images_own_coordinates(predictor, sample):
    large = read_sample(sample).repeat(5, 0).repeat(5, 1)
    boxes, _, labels = (torch.tensor(x[: len(sample.boxes)]) for x in predictor(large))
    overlap, nearest = box_iou(torch.tensor(5 * sample.boxes), boxes).max(1)
    assert overlap.min() > 0.6
    assert labels[nearest].tolist() == sample.labels.tolist()


def test_testing_does_not_augment_or_depend_on_the_batch(predictor, few_images):
    samples = open_dataset(few_images).split("val")
    alone = [predictor(x.path) for x in samples]
    predictor.config.augmentation, predictor.config.physaug.where = "physaug", "device"
    for one, batched in zip(alone * 2, predictor.detect_samples(samples * 2), strict=True):
        np.testing.assert_allclose(one.boxes[:3], batched.boxes[:3], atol=0.05)


def test_a_wrong_array(predictor):
    with pytest.raises(InputError, match=r"\[H, W, 3\] uint8 RGB, got \[3, 8, 8\]"):
        predictor(np.zeros((3, 8, 8), np.uint8))


def test_predict_keeps_every_image_apart_and_finishes_past_a_bad_one(
    trained_run, sample, tmp_path, capsys
):
    photos, out = tmp_path / "photos", tmp_path / "out"
    (photos / "é x").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "a.png.jpg", "é x/a.JPG"):
        Image.open(sample.path).save(photos / name)
    (photos / "bad.jpg").write_bytes(b"no")
    assert run("predict", trained_run, photos, "--out", out) == 1
    assert "bad.jpg" in capsys.readouterr().err
    pictures = [x for x in (out / "pictures").rglob("*") if x.is_file()]
    assert [Image.open(x).size[::-1] for x in pictures] == [sample.size] * 4
    records = json.loads((out / "detections.json").read_text())
    assert len({(x["image_id"], x["file_name"]) for x in records}) == 4
    x, y, w, h = next(x["bbox"] for x in records if x["file_name"] == "a.png")
    assert abs(sample.boxes - [x, y, x + w, y + h]).max(1).min() < 3

    for taken in (photos, photos / "é x", trained_run):
        assert run("predict", trained_run, photos, "--out", taken) == 2


def test_predict_then_score_under_an_annotation_files_ids(trained_run, sample, tmp_path, capsys):
    shutil.copy(sample.path, tmp_path / "a.jpg")
    classes, ids = Predictor.load(trained_run).classes, [40, 7, 19]
    boxes = np.hstack([sample.boxes[:, :2], sample.boxes[:, 2:] - sample.boxes[:, :2]]).tolist()
    truth = {
        "images": [{"id": "x9", "file_name": "a.jpg"}],
        "categories": [{"id": key, "name": name} for key, name in zip(ids, classes, strict=True)],
        "annotations": [
            {"id": at, "image_id": "x9", "category_id": ids[label], "bbox": box}
            for at, (box, label) in enumerate(zip(boxes, sample.labels, strict=True))
        ],
    }
    (path := tmp_path / "truth.json").write_text(json.dumps(truth))
    assert run("predict", trained_run, path, "--out", tmp_path / "out", "--no-pictures") == 0
    capsys.readouterr()
    assert run("score", path, tmp_path / "out" / "detections.json", "--json") == 0
    assert json.loads(capsys.readouterr().out)["ap50"] > 0.9


def test_several_runs_side_by_side(trained_run, trained_rcnn, sample, tmp_path):
    assert run("predict", trained_run, trained_rcnn, sample.path, "--out", tmp_path / "p") == 0
    assert Image.open(next((tmp_path / "p" / "pictures").iterdir())).width > 2 * sample.size[1]
    assert len(list((tmp_path / "p").glob("detections-[12].json"))) == 2

    heights, sheet = [], tmp_path / "sheet.png"
    for runs in ([trained_run], [trained_run, trained_rcnn / "best.pt"]):
        assert run("explain", *runs, sample.path, "--samples", 2, "--out", sheet) == 0
        heights.append(Image.open(sheet).height)
    assert heights[1] > 1.9 * heights[0]

    Image.open(sample.path).save(photo := tmp_path / "photo.png")
    assert run("explain", trained_run, photo, "--out", photo) == 2
    assert Image.open(photo).size[::-1] == sample.size


def test_smoothgrad_follows_the_detections_own_score(predictor, sample):
    small = scaled(read_sample(sample), predictor.config.input)
    image, size, model = predictor.prepare([small]), small.shape[1:], predictor.model
    with torch.no_grad():
        boxes, scores, labels = model.detect(image, [size])[0]
        confidence = model.confidence(image, size, boxes[0], labels[0]).exp()
    assert confidence.item() == pytest.approx(scores[0].item(), abs=0.05)
    assert smoothgrad(model, image, size, boxes[0], labels[0], 2, 0.02).min() > 0


def test_smoothgrad_averages_the_gradient_under_noise():
    """The gradient of x³/3 under noise is x² + σ², and the noise is on the 0..1 scale."""
    model = SimpleNamespace(
        backbone=SimpleNamespace(std=(0.25,) * 3), confidence=lambda x, *_: x.pow(3).sum() / 3
    )
    saliency = smoothgrad(model, torch.full((1, 3, 32, 32), 0.5), (20, 30), None, 0, 20, 0.25)
    assert saliency.shape == (20, 30)
    assert saliency.mean().item() == pytest.approx(3 * (0.25 + 1), rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), [("yolo", DG_YOLO), ("anchor-free", {})])
def test_the_export_runs_with_torch_alone_at_other_sizes(kind, settings, few_images, tmp_path):
    train(tiny(kind, few_images, settings | {"train.epochs": 1}), tmp_path)
    model = Predictor.load(tmp_path, device="cpu").model
    images = [torch.rand(1, 3, 64, 64), torch.rand(3, 3, 128, 96)]
    mean, std = (torch.tensor(x)[:, None, None] for x in (model.backbone.mean, model.backbone.std))
    with torch.no_grad():
        torch.save([(x, model.candidates((x - mean) / std)) for x in images], tmp_path / "cases")
    assert run("export", tmp_path) == 0
    script = """if True:
        import sys, torch
        program = torch.export.load("last.pt2")
        assert not any("domain" in name for name in program.state_dict)
        for images, expected in torch.load("cases"):
            torch.testing.assert_close(program.module()(images), expected, atol=1e-3, rtol=1e-4)
        assert not {"detectors", "timm", "physaug_cuda"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    (tmp_path / "mine.pt2").write_text("mine")
    with pytest.raises(InputError, match="not an earlier export"):
        export(tmp_path, tmp_path / "mine.pt2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"physaug_detector": 3}, "format 3. Upgrade"),
        ({"physaug_detector": None}, "not a checkpoint"),
        ({"classes": None}, "damaged"),
        ({"model": {}}, "has no tensor"),
    ],
)
def test_bad_checkpoints(trained_run, change, message, tmp_path):
    torch.save(torch.load(trained_run / "best.pt") | change, tmp_path / "x.pt")
    with pytest.raises(InputError, match=rf"x\.pt.*{message}"):
        Predictor.load(tmp_path / "x.pt")
