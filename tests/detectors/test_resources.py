"""The commands where the disk is full or memory is short."""

import json
import resource
import subprocess
import sys

import numpy as np
import pytest

from detectors import train
from detectors.training import trainer
from tests.conftest import REPOSITORY
from tests.detectors.tiny import tiny
from tests.detectors.training.runs import saved


def run_within(limit, amount, *words):
    return subprocess.run(
        [sys.executable, "-m", "detectors", *words],
        preexec_fn=lambda: resource.setrlimit(limit, (amount, amount)),
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.mark.parametrize(
    ("command", "room", "name"),
    [("train --out", 200_000, "best.pt"), ("export", 200_000, "last.pt2")],
)
@pytest.mark.slow
def test_a_full_disk_gets_one_line(command, room, name, few_images, tmp_path, monkeypatch):
    def save_and_stop(*arguments, save=trainer.save_checkpoint):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(tiny("yolo", few_images), tmp_path)
    result = run_within(resource.RLIMIT_FSIZE, room, *command.split(), tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert result.stderr.splitlines()[-1].endswith(f"{tmp_path / name}: File too large")
    assert saved(tmp_path)["step"] == 2
    assert not list(tmp_path.glob(".partial*"))


def test_scoring_takes_memory_for_the_boxes_and_not_for_images_times_classes(tmp_path):
    images, classes = np.random.default_rng(0).integers((5000, 1200), size=(40_000, 2)).T.tolist()
    boxes = [
        {"id": at, "image_id": x, "category_id": y, "bbox": [at % 500, 0, 9, 9], "score": 1}
        for at, (x, y) in enumerate(zip(images, classes, strict=True))
    ]
    truth = {
        "images": [{"id": x, "file_name": f"{x}.jpg"} for x in range(5000)],
        "categories": [{"id": y, "name": str(y)} for y in range(1200)],
        "annotations": boxes,
    }
    paths = tmp_path / "truth.json", tmp_path / "found.json"
    for path, own in zip(paths, (truth, [x for x in boxes if x["category_id"] % 2]), strict=True):
        path.write_text(json.dumps(own))
    result = run_within(resource.RLIMIT_DATA, 2 << 30, "score", *paths, "--json")
    assert json.loads(result.stdout)["ap"] == pytest.approx(0.5)
