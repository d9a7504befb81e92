"""A stopped run ends as an unbroken one does, and no run is ever overwritten."""

import shutil
import subprocess
import time
from contextlib import suppress

import pytest
import torch

from detectors import InputError, train
from detectors.cli.datasets import water
from detectors.files.writing import locked
from detectors.training import trainer
from tests.conftest import REPOSITORY
from tests.detectors.tiny import DG_YOLO, tiny
from tests.detectors.training.runs import assert_same_run, command, logged, saved

EVERY_STEP = {"machine.checkpoint_seconds": 0, "machine.log_steps": 3}
ARMS = {
    "yolo": DG_YOLO | {"augmentation": "physaug", "train.accumulate": 2, "train.batch": 2},
    "faster-rcnn": {"augmentation": "physaug", "physaug.where": "device", "train.optimizer": "sgd"},
}


@pytest.mark.parametrize("model", ARMS)
def test_stopped_after_every_file_that_it_saves(model, few_images, tmp_path, monkeypatch):
    config = tiny(model, few_images, EVERY_STEP | ARMS[model])
    train(config, tmp_path / "unbroken")
    save, written = trainer.save_checkpoint, []

    def save_and_stop(path, checkpoint):
        save(path, checkpoint)
        if (path.name, checkpoint.step) not in written:
            written.append((path.name, checkpoint.step))
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", save_and_stop)
    monkeypatch.setattr(trainer.Logs, "_draw_curves", lambda _: None)  # slow, a dozen times over
    while not (tmp_path / "broken" / "metrics.json").exists():
        config.machine.workers = len(written) % 2
        torch.manual_seed(len(written))
        with suppress(KeyboardInterrupt):
            train(config, tmp_path / "broken")
    assert {("last.pt", step) for step in (1, 2, 3, 4)} < set(written)
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


@pytest.mark.slow
def test_killed(few_images, tmp_path):
    config = tiny("yolo", few_images, EVERY_STEP | ARMS["yolo"] | {"train.epochs": 8})
    folder = tmp_path / "killed"
    with subprocess.Popen(command(config, folder), cwd=REPOSITORY) as process:
        while not (folder / "best.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < saved(folder)["step"] < 16
    train(config, folder)
    train(config, tmp_path / "unbroken")
    assert_same_run(folder, tmp_path / "unbroken")
    assert not list(folder.glob(".partial*"))


@pytest.fixture(scope="module")
def finished(few_images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(tiny("yolo", few_images), folder)
    return folder


def test_another_seed_gives_another_run(finished, few_images, tmp_path):
    train(tiny("yolo", few_images, {"seed": 1}), tmp_path)
    assert logged(tmp_path)[0]["loss"] != logged(finished)[0]["loss"]


def test_the_data_may_move_but_not_change(finished, few_images, tmp_path):
    run, data = (shutil.copytree(x, tmp_path / x.name) for x in (finished, few_images))
    train(tiny("yolo", data), run)
    assert_same_run(run, finished)
    next((data / "labels" / "train").iterdir()).write_text("0 .5 .5 .2 .2\n")
    with pytest.raises(InputError, match="other images or labels"):
        train(tiny("yolo", data), run)


def test_water_on_the_fly_does_not_resume_from_folders(few_images, tmp_path):
    settings = {"water.train": True, "train.max_steps": 1}
    train(tiny("yolo", few_images, settings), tmp_path / "run")
    assert water(str(few_images), tmp_path / "written", workers=0) == []
    with pytest.raises(InputError, match="other images or labels"):
        train(tiny("yolo", tmp_path / "written", settings), tmp_path / "run")


def test_other_settings_are_refused(finished, few_images):
    before = {x: x.read_bytes() for x in finished.glob("[!.]*.*")}
    with pytest.raises(InputError, match=r"another run: its train\.epochs is 2, not 3"):
        train(tiny("yolo", few_images, {"train.epochs": 3}), finished)
    assert before == {x: x.read_bytes() for x in finished.glob("[!.]*.*")}


@pytest.mark.parametrize("name", ["last.pt", "best.pt", "config.yaml", "log.csv", "metrics.json"])
def test_foreign_or_damaged_files_are_left_alone(name, few_images, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        train(tiny("yolo", few_images), tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_start_that_saved_nothing_can_be_corrected(few_images, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train(tiny("yolo", few_images, {"train.rate": 1e9, "eval.every": 2}), tmp_path)
    assert train(tiny("yolo", few_images), tmp_path)["step"] == 4


def test_two_trainers_cannot_share_a_folder(few_images, tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="another process"):
        train(tiny("yolo", few_images), tmp_path)
