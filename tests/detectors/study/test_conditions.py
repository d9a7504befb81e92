"""Users' own conditions in a study, its intervals and page, and starts that arms share."""

import json
import shutil

import numpy as np
import pytest

from detectors import InputError, evaluate, train
from detectors.cli import main
from detectors.data.toy import write_toy
from detectors.study.comparison import compare
from detectors.study.plan import load_study
from detectors.study.results import read_result
from detectors.study.runner import run_study
from detectors.study.sharing import starts_first
from tests.detectors.evaluation.scenes import write_scenes
from tests.detectors.study.support import SHRUNK, write_study
from tests.detectors.study.test_running import steps  # noqa: F401
from tests.detectors.training.runs import assert_same_run

LATE = {"train.max_steps": None, "train.batch": 4, "train.augmented": [0.75, 1]}
ARMS = {"none": None, "physaug": {"augmentation": "physaug", "physaug.where": "device"}}


def test_arms_share_the_steps_before_the_augmentation(few_images, tmp_path, steps):  # noqa: F811
    settings = SHRUNK | LATE | {"data": str(few_images)}
    study = load_study(write_study(tmp_path, settings=settings, arms=ARMS))
    assert run_study(study, tmp_path / "out") == []
    assert steps == [("run", 0), ("run", 1), ("run", 2), ("none-seed0", 3), ("physaug-seed0", 3)]
    train(study.arms["physaug"], tmp_path / "alone")
    assert_same_run(tmp_path / "out/runs/physaug-seed0", tmp_path / "alone")


def test_each_start_is_begun_before_any_is_waited_for(tmp_path):
    arms = ARMS | {"slow": {"train.rate": 1e-5}}
    study = load_study(write_study(tmp_path, settings=LATE, arms=arms, seeds=[0, 1]))
    assert [x.arm for x in starts_first(study.cells())] == ["none", "slow"] * 2 + ["physaug"] * 2


def test_domains_and_intervals_are_those_of_evaluate(trained_run, tmp_path, capsys):
    other, out = write_toy(tmp_path / "other", train=1, val=12, size=64), tmp_path / "out"
    learnt = {"weights": str(trained_run / "last.pt"), "train.rate": 1e-9, "train.max_steps": 1}
    arms = {"a": None, "b": {"input.short_side": [48, 48]}}
    file = write_study(
        tmp_path, config=str(trained_run / "config.yaml"), settings=learnt, arms=arms
    )
    words = ["study", file, "--out", str(out), "--rename", "disc=<b>", "--domain"]
    assert main([*words, f"<i>={other}"]) == 0
    assert "<i>" in capsys.readouterr().out
    assert str(tmp_path / "other") not in (out / "results/a-seed0.json").read_text()

    found = compare(load_study(file), out)
    options = {"domain": {"<i>": other}, "rename": {"disc": "<b>"}}
    _, report = evaluate([out / "runs/a-seed0", out / "runs/b-seed0"], **options)
    for column, row in (("", found.rows["domain_mpc"]), ("<b>", found.per_class["clean"]["<b>"])):
        for own, key in ((row["b"].score, "intervals"), (row["b"].difference, "differences")):
            expected = report[key]["clean" if column else "domain_mpc"][column]
            assert [own.mean, own.low, own.high] == pytest.approx([*expected.values()], abs=1e-4)
    assert np.ptp([*report["differences"]["domain_mpc"][""].values()]) > 0.01
    page = (out / "study.html").read_text()
    assert ("<i>" in page, "&lt;i&gt;" in page, "<b>b-seed0</b> on" in page) == (False, True, True)

    # The domain may move, and may not change.
    assert main([*words, f"<i>={shutil.move(other, tmp_path / 'moved')}"]) == 0
    assert main([*words, f"<i>={write_toy(other, train=1, val=5, size=64)}"]) == 2
    assert "data.domains" in capsys.readouterr().err

    stored = json.loads((path := out / "results/a-seed0.json").read_text())
    path.write_text(json.dumps(stored | {"resamples": {"clean": {"": "AAA="}}}))
    with pytest.raises(InputError, match=r"damaged.*cut short"):
        read_result(path)


def test_a_shared_start_outlives_a_stop_and_not_its_data(tmp_path, monkeypatch):
    data, out = write_scenes(tmp_path / "data", attributes=lambda at: {"n": at % 2}), tmp_path / "o"
    settings = SHRUNK | LATE | {"data": str(data), "eval.split": "train", "train.batch": 2}
    study = load_study(write_study(tmp_path, settings=settings, arms=ARMS, test={"by": ["n"]}))
    with monkeypatch.context() as patch:
        patch.setattr("detectors.study.cell.train_on", lambda *_: 1 / 0)
        assert len(run_study(study, out)) == 2
    assert run_study(study, out, arms=["none"]) == []

    path = data / "annotations.json"
    path.write_text(path.read_text().replace('"n": 1', '"n": 0', 1))
    with pytest.raises(InputError, match=r"data\.domains"):
        run_study(study, out)
    path.write_text(path.read_text().replace("12, 12", "11, 12"))
    for folder in ("results", "runs"):
        shutil.rmtree(out / folder)
    assert run_study(study, out, arms=["none"]) == []
