"""Checkpoints of every released format open, and detect what they did when they were written.

Each file in `formats/` is a real checkpoint with only the shapes of its tensors. Never edit one.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from detectors import Predictor
from detectors.models.checkpoints import FORMAT

STORED = sorted(Path(__file__).with_name("formats").glob("checkpoint-*.json"))


def detect_with(outline, folder):
    random, tensors = np.random.RandomState(0), {}
    for name, shape in outline["model"].items():
        spread = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        is_scale = name.endswith(("running_var", "weight")) and len(shape) == 1
        mean = 20 if name == "anchors" else is_scale
        tensors[name] = torch.tensor(random.normal(mean, spread, shape)).float()
    torch.save(outline | {"model": tensors}, folder / "best.pt")
    image = random.randint(256, size=(50, 70, 3), dtype=np.uint8)
    boxes, scores, labels = Predictor.load(folder, "best", "cpu")(image)
    return [*boxes[0].tolist(), scores[0].item(), labels[0].item()]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_detects_the_same(path, tmp_path):
    stored = json.loads(path.read_text())
    assert detect_with(stored["outline"], tmp_path) == pytest.approx(stored["detects"], abs=1e-3)


def test_the_current_format_is_stored():
    names = {path.stem for path in STORED}
    assert {f"checkpoint-{FORMAT}-{model}" for model in ("yolo", "faster-rcnn")} <= names
