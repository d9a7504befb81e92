import json
import runpy
import subprocess
import sys

import pytest

import detectors
from detectors import Config, load_config
from detectors.cli import main
from detectors.cli.arguments import COMMANDS, parse
from detectors.config.loading import SHIPPED, as_plain, as_yaml, flatten, typed
from tests.conftest import REPOSITORY
from tests.detectors.tiny import TINY, shrunk, tiny
from tests.detectors.training.runs import saved


@pytest.mark.parametrize("command", [x.__name__ for x in COMMANDS])
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"physaug-detect {command}" in capsys.readouterr().out


def test_light_commands_do_not_import_torch(few_images):
    script = (
        "import sys, detectors.cli as c; c.main(sys.argv[1:]); assert 'torch' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script, "inspect", few_images], cwd=REPOSITORY, check=True
    )


@pytest.mark.parametrize("missing", ["docstring_parser", "pydantic", "yaml"])
def test_without_the_extra_one_line_says_how_to_get_it(missing):
    script = (
        f"import sys; sys.modules[{missing!r}] = None; import detectors.cli as c; exit(c.main())"
    )
    command = [sys.executable, "-c", script, "inspect", "toy"]
    finished = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 2
    assert missing in line
    assert 'pip install ".[detectors]"' in line


def test_options_replace_only_the_values_that_they_name():
    words = "--train.epochs=3 --yolo.dim false --input.short_side [64,96] --data 007 --weights null"
    settings = parse(["train", *words.split()])[1]
    expected = load_config("urpc")
    expected.train.epochs, expected.yolo.dim, expected.input.short_side = 3, False, (64, 96)
    expected.data = "007"
    assert load_config("urpc", settings) == expected
    settings = parse(["train", "--weights", "null"])[1]
    assert load_config("cityscapes", settings).weights is None


@pytest.mark.parametrize("name", SHIPPED)
def test_every_setting_can_be_given_as_an_option(name):
    config = load_config(name)
    config.physaug.settings, config.water.styles = {"mix": 0.5, "sigma": [0, 2]}, ["a", "b"]
    words = [
        f"--{key}={x if isinstance(x, str) else json.dumps(x)}"
        for key, x in flatten(as_plain(config)).items()
    ]
    assert typed(Config, parse(["train", *words])[1]) == config


def test_train_then_resume_with_the_folder_alone(few_images, tmp_path, monkeypatch, capsys):
    (tmp_path / "mine.yaml").write_text(as_yaml(tiny("yolo")))
    monkeypatch.chdir(few_images)
    out = str(tmp_path / "run")
    assert (
        main(["train", "--config", str(tmp_path / "mine.yaml"), "--data", ".", "--out", out]) == 0
    )
    first = capsys.readouterr().out
    monkeypatch.chdir(tmp_path)
    assert main(["train", "--out", out]) == 0
    assert "AP50" in first == capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required: COMMAND"),
        ("train --config dwd", "needs --out"),
        ("train --out x", "needs --config"),
        ("train --out x --config dwdd", "one of: cityscapes, dwd"),
        ("train --out x --config dwd", "needs a data set"),
        ("train --out x --config dwd --data nowhere", "nowhere"),
        ("train --out x --config dwd --train.epohcs 1", "train.epohcs"),
        ("train --out x --config dwd --train.epochs 1.5", "train.epochs"),
        ("evaluate x", "there is no run x"),
        ("evaluate .", "has no checkpoint last.pt"),
        ("predict x y.jpg", "y.jpg does not exist"),
    ],
)
def test_a_mistake_gets_one_line(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_two_classes_of_one_name_are_scored_apart(tmp_path, capsys):
    box = {"image_id": 1, "bbox": [0, 0, 9, 9], "score": 1}
    boxes = [box | {"id": key, "category_id": key} for key in (1, 2)]
    truth = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": boxes}
    truth["categories"] = [{"id": key, "name": "crane"} for key in (1, 2)]
    paths = tmp_path / "truth.json", tmp_path / "found.json"
    for path, content in zip(paths, (truth, boxes[:1]), strict=True):
        path.write_text(json.dumps(content))
    assert main(["score", *map(str, paths), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)["per_class"]
    assert {name: round(x["ap"]) for name, x in scores.items()} == {"crane": 1, "crane (2)": 0}


@pytest.mark.parametrize("script", sorted((REPOSITORY / "examples").glob("*.py")), ids=str)
def test_the_example_scripts(script, few_images, tmp_path, monkeypatch):
    smaller = {name: x for name, x in TINY.items() if not name.startswith(("water", "yolo.d"))}
    monkeypatch.setattr(detectors, "load_config", lambda name: shrunk(name, {}, smaller))
    monkeypatch.setattr(sys, "argv", ["train.py", str(few_images), str(tmp_path)])
    runpy.run_path(script, run_name="__main__")
    assert saved(tmp_path)["step"] == 4
    assert list((tmp_path / "evaluation").glob("*.json"))
