"""A setting that would do nothing is refused, wherever it is given."""

import pytest

from detectors import InputError, load_config, train
from detectors.cli import main
from detectors.config.loading import as_yaml, check_assigned
from detectors.study.plan import load_study
from tests.detectors.study.support import write_study
from tests.detectors.tiny import tiny

RCNN, YOLO = "quick-faster-rcnn", "quick-dg-yolo"


@pytest.mark.parametrize(
    ("config", "options", "idle"),
    [
        (RCNN, "--physaug.p 0.5", "physaug.p"),
        (RCNN, "--physaug.p 1", "physaug.p"),
        (RCNN, "--augmentation cutout --physaug.where device", "physaug.where"),
        (RCNN, "--yolo.width 64", "yolo.width"),
        (RCNN, "--water.types [1]", "water.types"),
        (RCNN, "--water.engine optics", "water.engine"),
        (RCNN, "--train.momentum 0.5", "train.momentum"),
        (RCNN, "--train.decay [14,20]", "train.decay"),
        (RCNN, "--backbone.weights random --backbone.frozen_stages 2", "backbone.frozen_stages"),
        (YOLO, "--faster_rcnn.neck dc5", "faster_rcnn.neck"),
        (YOLO, "--yolo.dim false --yolo.dim_weight 2", "yolo.dim_weight"),
        (YOLO, "--yolo.irm false --yolo.irm_over domain", "yolo.irm_over"),
        ("dwd", "--faster_rcnn.channels 64", "faster_rcnn.channels"),
        ("cityscapes", "--backbone.weights random", "backbone.weights"),
    ],
)
def test_as_an_option(config, options, idle, tmp_path, capsys):
    assert main(["train", "--config", config, "--out", str(tmp_path), *options.split()]) == 2
    assert f"{idle} does nothing without" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("ablation", "idle", "used"),
    [("illumination-only", "strength", "sigma"), ("occlusion-only", "sigma", "strength")],
)
def test_for_a_step_that_an_ablation_lacks(ablation, idle, used):
    load_config(RCNN, {"augmentation": ablation, "physaug.settings": {used: 1}})
    with pytest.raises(InputError, match=r"physaug\.settings does nothing"):
        load_config(RCNN, {"augmentation": ablation, "physaug.settings": {idle: 1}})
    step = {"strength": "occlusion", "sigma": "illumination"}[idle]
    with pytest.raises(InputError, match=r"physaug\.settings does nothing"):
        load_config(RCNN, {"augmentation": "physaug", "physaug.settings": {step: False, idle: 1}})


@pytest.mark.parametrize("medium", ["{distance: true}", "{attenuation: [1, 2, 3, 4]}"])
def test_a_medium_that_cannot_be_applied_is_one_line(medium, few_images, tmp_path, capsys):
    config = ["--config", RCNN, "--data", str(few_images), "--backbone.weights", "random"]
    settings = ["--augmentation", "physaug", "--physaug.settings", f"{{medium: {medium}}}"]
    assert main(["train", *config, *settings, "--out", str(tmp_path / "run")]) == 2
    assert "physaug.settings" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ("dwd", {"augmentation": "none", "train.epochs": 4}),
        ("urpc", {"weights": "yolov3.weights"}),
        (RCNN, {"model": "yolo", "yolo.dim": False}),
        (YOLO, {"water.train": False, "yolo.dim": False, "water.engine": "optics"}),
    ],
)
def test_what_a_config_sets_up_can_be_switched_off(config, settings, tmp_path):
    check_assigned(loaded := load_config(config, settings))
    (tmp_path / "copy.yaml").write_text(as_yaml(loaded))
    assert load_config(tmp_path / "copy.yaml") == loaded


def test_in_a_file_unless_an_option_decides(tmp_path):
    (path := tmp_path / "c.yaml").write_text("seed: 1\nphysaug:\n  p: 0.5")
    with pytest.raises(InputError, match=r"c\.yaml:3: physaug\.p does nothing"):
        load_config(path)
    for augmentation in ("none", "physaug"):
        check_assigned(config := load_config(path, {"augmentation": augmentation}))
        assert config.physaug.p == 0.5


def test_in_an_edited_copy_of_a_runs_file_but_not_in_the_run(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        as_yaml(load_config(RCNN)).replace(" p: 1.0", " p: 0.5")
    )
    with pytest.raises(InputError, match=r"physaug\.p does nothing"):
        load_config(path)
    (tmp_path / "last.pt").touch()
    assert load_config(path).physaug.p == 0.5


def test_assigned_by_a_program(few_images, tmp_path):
    config = tiny("yolo", few_images)
    config.physaug.p = 0.5
    with pytest.raises(InputError, match=r"physaug\.p does nothing"):
        train(config, tmp_path)


def test_for_all_arms_of_a_study_only_if_no_arm_uses_it(tmp_path):
    arms = {"a": None, "b": {"augmentation": "physaug"}}
    assert load_study(write_study(tmp_path, arms=arms), {"physaug.p": 0.5}).arms["b"].physaug.p < 1
    with pytest.raises(InputError, match=r"yolo\.width does nothing"):
        load_study(write_study(tmp_path, arms=arms, settings={"yolo.width": 64}))


@pytest.mark.parametrize(
    "words",
    [
        "evaluate RUN/last.pt --checkpoint best",
        "evaluate RUN --water --skip water",
        "predict RUN a.jpg --no-pictures --min-score 0.8",
        "study aquarium-water --data toy --out RUN/study --stored copies",
    ],
)
def test_an_option_of_another_command(words, trained_run, capsys):
    assert main(words.replace("RUN", str(trained_run)).split()) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
