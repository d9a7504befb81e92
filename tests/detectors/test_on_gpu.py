"""Training, resuming, testing and exporting on a GPU, held against the CPU."""

from contextlib import suppress

import pytest
import torch
from torch.export.passes import move_to_device_pass

from detectors import evaluate, export, open_dataset, train
from detectors.cli import main
from detectors.training import trainer
from tests.conftest import NEEDS_CUDA
from tests.detectors.tiny import DG_YOLO, MODELS, overfitting, tiny
from tests.detectors.training.runs import logged, saved

pytestmark = NEEDS_CUDA

GPU = "cuda"
ON_GPU = {"machine.device": GPU, "augmentation": "physaug"}


@pytest.fixture(autouse=True)
def _full_precision(monkeypatch):
    """cuDNN's convolutions round their input to ten bits by default."""
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.parametrize("precision", [32, "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("model", MODELS)
def test_it_learns_its_images(model, precision, few_images, tmp_path):
    config = overfitting(model, few_images)
    config.machine.device, config.machine.precision = GPU, precision
    assert train(config, tmp_path)["ap50"] > 0.8


def test_dg_yolos_first_terms_are_the_cpus(few_images, tmp_path):
    for device in ("cpu", GPU):
        settings = DG_YOLO | ON_GPU | {"machine.device": device, "train.max_steps": 1}
        train(tiny("yolo", few_images, settings), tmp_path / device)
    ours, expected = (
        {name: float(x or "nan") for name, x in logged(tmp_path / device)[0].items()}
        for device in (GPU, "cpu")
    )
    assert ours == pytest.approx(expected, rel=1e-3, nan_ok=True)


@pytest.mark.parametrize("model", MODELS)
def test_a_run_resumes_on_another_device_or_precision(model, few_images, tmp_path, monkeypatch):
    settings = ON_GPU | {"physaug.where": "device", "machine.checkpoint_seconds": 0}
    config, save = tiny(model, few_images, settings), trainer.save_checkpoint

    def save_and_stop(path, checkpoint):
        save(path, checkpoint)
        if checkpoint.step == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", save_and_stop)
    machines = [("cpu", 32), (GPU, "16-mixed"), (GPU, "16-mixed"), ("cpu", 32)]
    for stop, machine in enumerate(machines, 1):
        config.machine.device, config.machine.precision = machine
        with suppress(KeyboardInterrupt):
            train(config, tmp_path)
        assert saved(tmp_path)["step"] == stop


@pytest.mark.parametrize("fixture", ["trained_run", "trained_rcnn"])
def test_the_scores_are_the_cpus(fixture, request, few_images, tmp_path):
    run, options = request.getfixturevalue(fixture), {"corruptions": "fog", "severities": [1]}
    reports = [evaluate(run, device=x, out=tmp_path / x, **options) for x in (GPU, "cpu")]
    ours, expected = ({name: x["ap50"] for name, x in y["conditions"].items()} for y in reports)
    assert ours == pytest.approx(expected, abs=0.02)

    image, sheet = open_dataset(few_images).split("train")[0].path, tmp_path / "sheet.png"
    assert main(["explain", str(run), str(image), "--device", GPU, "--out", str(sheet)]) == 0


def test_the_export_moves_to_a_gpu(trained_run, tmp_path):
    program = torch.export.load(export(trained_run, tmp_path / "a.pt2"))
    images = torch.rand(2, 3, 64, 96)
    expected = program.module()(images)
    found = move_to_device_pass(program, GPU).module()(images.to(GPU))
    torch.testing.assert_close([x.cpu() for x in found], list(expected), atol=1e-2, rtol=1e-3)
