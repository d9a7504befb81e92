import json
import shutil

import pytest

from detectors import InputError, evaluate
from detectors.cli import main
from detectors.study.plan import load_study
from detectors.study.results import read_result
from detectors.study.runner import run_study
from detectors.training.trainer import Trainer
from tests.detectors.study.support import SHRUNK, write_study

FOG = {"corruptions": ["fog"], "severities": [2]}


@pytest.fixture
def study(few_images, tmp_path):
    def load(changes=None, **keys):
        file = write_study(tmp_path, **{"settings": SHRUNK | {"data": str(few_images)}} | keys)
        return load_study(file, changes)

    return load


@pytest.fixture
def steps(monkeypatch):
    """The run and number of each step that is taken. At `steps.stop`, Ctrl-C is pressed."""

    class Steps(list):
        stop = None

    taken, train_step = Steps(), Trainer.train_step

    def step(self, batches):
        if (self.folder.name, self.step) == taken.stop:
            raise KeyboardInterrupt
        taken.append((self.folder.name, self.step))
        train_step(self, batches)

    monkeypatch.setattr(Trainer, "train_step", step)
    return taken


@pytest.mark.slow
def test_parallel_cells_score_as_evaluate_does_and_a_diverged_one_stops_no_other(
    trained_run, tmp_path, capfd
):
    learnt = {"weights": str(trained_run / "last.pt"), "train.rate": 1e-9, "train.max_steps": 1}
    arms = {
        "wild": {"train": {"rate": 1e9, "weight_decay": 1e9, "max_steps": 5}},
        "a": None,
        "b": {"input.flip": 1},
    }
    config, out = str(trained_run / "config.yaml"), tmp_path / "out"
    file = write_study(tmp_path, config=config, settings=learnt, arms=arms, test=FOG, baseline="a")
    assert main(["study", file, "--out", str(out), "--jobs", "2", "--machine.workers", "1"]) == 1
    printed = capfd.readouterr()
    assert "physaug-detect: wild-seed0 failed: training diverged" in printed.err
    assert "1 of 3 cells are not finished: wild-seed0" in printed.out
    assert "step/s" not in printed.err
    assert "diverged" in (out / "logs/wild-seed0.log").read_text()

    result = read_result(out / "results/b-seed0.json")
    alone = evaluate(out / "runs/b-seed0", out=tmp_path / "alone", workers=0, **FOG)["conditions"]
    assert result.conditions == pytest.approx({x: y["ap50"] for x, y in alone.items()}, abs=1e-4)
    assert result.summary["clean"] > max(0.5, result.summary["corruption_mpc"])
    assert len(list(out.glob("corruptions/*/fog/2/*"))) == result.data.images == 8
    assert (out / "results/b-seed0.json").stat().st_size < 4000 + 10 * 3000


def test_only_unfinished_work_is_done(study, steps, few_images, tmp_path):
    out, two = tmp_path / "out", {"train.max_steps": 2, "machine.checkpoint_seconds": 0}
    steps.stop = ("plain-seed1", 1)
    with pytest.raises(KeyboardInterrupt):
        run_study(study(two, seeds=[0, 1], test=FOG), out)
    with pytest.raises(InputError, match=r"runs/plain-seed1 is not of this study: .*is 2, not 1"):
        run_study(study(seeds=[1], test=FOG), out)

    steps.clear()
    steps.stop, copies = None, {x: x.stat().st_mtime_ns for x in out.glob("corruptions/**/*.tif")}
    shutil.rmtree(out / "runs/plain-seed0")
    moved = {"data": shutil.copytree(few_images, tmp_path / "moved"), "machine.log_steps": 5}
    wider = study(two | moved, seeds=[0, 1], test=FOG, arms={"plain": None, "new": None})
    assert run_study(wider, out) == []
    new = [(f"new-seed{seed}", step) for seed in (0, 1) for step in (0, 1)]
    assert steps == [*new[:2], ("plain-seed1", 1), *new[2:]]
    assert read_result(out / "results/plain-seed1.json").resumed
    assert len(copies) == 5
    assert {x: x.stat().st_mtime_ns for x in out.glob("corruptions/**/*.tif")} == copies


def test_a_kept_cell_that_differs_is_refused(study, steps, few_images, tmp_path):
    out, other = tmp_path / "out", shutil.copytree(few_images, tmp_path / "other")
    (other / "labels/val/val_0000.txt").write_text("0 0.5 0.5 0.2 0.2")
    run_study(study(), out)
    for changes, message in [
        ({"train.rate": 0.1}, r"train\.rate is 0\.0005, not 0\.1"),
        ({"test.limit": 2}, r"test\.limit is None, not 2"),
        ({"data": other}, r"data\.fingerprint"),
    ]:
        with pytest.raises(InputError, match=rf"plain-seed0\.json is not of this study.*{message}"):
            run_study(study(changes, seeds=[0, 1]), out, seeds=[1])

    (out / "results/plain-seed0.json").unlink()
    run_study(study({"test.limit": 2}), out)
    assert steps == [("plain-seed0", 0)]


def test_kept_runs_are_tested_again_once_the_results_are_deleted(
    steps, few_images, tmp_path, capsys
):
    file, out = write_study(tmp_path, settings=SHRUNK, test={"limit": 1}), tmp_path / "out"
    words = ["study", file, "--out", str(out), "--data", str(few_images)]
    assert main([*words, "--test.corruptions=fog", "--test.severities=[1]"]) == 0
    assert f"Data: {few_images} (yolo), 3 classes" in capsys.readouterr().err
    assert (out / "corruptions.png").exists()
    shutil.rmtree(out / "results")
    assert main(words) == 0
    assert steps == [("plain-seed0", 0)]
    assert [x.name for x in out.glob("*.png")] == ["seeds.png"]


def test_stored_corruptions_are_read_and_not_made(study, few_images, tmp_path):
    out, stored = tmp_path / "out", tmp_path / "theirs"
    shutil.copytree(few_images / "images/val", stored / "fog/2")
    with pytest.raises(InputError, match="snow/2 has no copy"):
        run_study(study(test=FOG | {"corruptions": "snow"}), out, stored=stored)
    assert run_study(study(test=FOG), out, stored=stored) == []
    assert not (out / "corruptions").exists()
    with pytest.raises(InputError, match="foreign_corruptions"):
        run_study(study(test=FOG), out)


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"augmentation": "physaug", "physaug.settings": {"sigmaa": 1}}, "Did you mean 'sigma'"),
        ({"backbone.weights": "absent.pth"}, r"absent\.pth"),
        ({"water": {"train": True, "engine": "colour"}}, "must be 8 photos"),
    ],
)
def test_a_bad_last_arm_is_found_before_anything_is_written(arm, message, study, tmp_path):
    with pytest.raises(InputError, match=f"arm bad: .*{message}"):
        run_study(study(arms={"plain": None, "bad": arm}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_other_files_are_not_replaced_by_the_report(study, tmp_path):
    (tmp_path / "study.md").write_text("my notes")
    with pytest.raises(InputError, match=r"study\.md"):
        run_study(study(), tmp_path)


def test_the_last_checkpoint_is_scored_though_an_earlier_one_was_better(trained_run, tmp_path):
    """The rate warms up from harmless to ruinous."""
    settings = {"weights": str(trained_run / "last.pt"), "eval.every": 1}
    settings["train"] = {"epochs": 3, "rate": 0.5, "warmup_steps": 2}
    file = write_study(tmp_path, config=str(trained_run / "config.yaml"), settings=settings)
    run_study(load_study(file), tmp_path)
    metrics = json.loads((tmp_path / "runs/plain-seed0/metrics.json").read_text())
    clean = read_result(tmp_path / "results/plain-seed0.json").summary["clean"]
    assert clean == pytest.approx(metrics["ap50"], abs=1e-6)
    assert clean < metrics["best"]["ap50"] - 0.3
