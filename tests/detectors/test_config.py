import re
from dataclasses import asdict

import pytest

from detectors import Config, InputError, load_config
from detectors.config.loading import SHIPPED, as_yaml, flatten
from detectors.training.augmentations import make_augmentation
from physaug_cuda import PRESETS
from tests.conftest import REPOSITORY


@pytest.mark.parametrize("name", SHIPPED)
def test_a_written_config_reads_back(name, tmp_path):
    config = load_config(
        name, {"augmentation": "npm1", "physaug.settings": {"sigma": [0, 2], "stretch": False}}
    )
    config.data = "1e3"
    (tmp_path / "c.yaml").write_text(as_yaml(config))
    assert load_config(tmp_path / "c.yaml") == config


def test_the_protocols():
    dwd, cityscapes, urpc = map(load_config, ("dwd", "cityscapes", "urpc"))
    for config in (dwd, cityscapes):
        own, test = config.train, config.eval
        assert (own.optimizer, own.momentum, own.weight_decay) == ("sgd", 0.9, 1e-4)
        assert (own.warmup_steps, config.input.flip, config.backbone.frozen_stages) == (500, 0.5, 1)
        assert (test.min_score, test.nms_iou, test.max_detections) == (0.05, 0.5, 100)
    assert (urpc.yolo.noobj_weight, urpc.yolo.dim_weight, urpc.yolo.irm_weight) == (100, 1, 1)
    assert (urpc.augmentation, urpc.input.flip, urpc.yolo.dim_stride) == ("none", 0, 8)


def test_a_file_as_windows_saves_it(tmp_path):
    text = "\ufeffmodel: yolo\r\n\r\ntrain:\r\n  rate: 1e-3\r\ntrain.epochs: 3\r\n"
    (tmp_path / "c.YML").write_bytes(text.encode())
    config = load_config(tmp_path / "c.YML", {"train": {"batch": 2}})
    assert (config.model, config.train.rate) == ("yolo", 0.001)
    assert (config.train.epochs, config.train.batch) == (3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\ntrain:\n  epoch: 3", r"c\.yaml:3: .*Did you mean train\.epochs"),
        ("train:\n  epochs: many", r"c\.yaml:2: .*train\.epochs"),
        ("train:\n  epochs:", r"c\.yaml:2: .*train\.epochs"),
        ("augmentation: PhysAugg", r"c\.yaml:1: .*augmentation"),
        ("seed: 1\nseed: 2", r"c\.yaml:2: seed is given twice"),
        ("seed: !!python/object/apply:os.getpid []", r"c\.yaml:1: .*refused"),
        ("a: &a [1, 1]\nb: [*a, *a]", r"c\.yaml:2: .*alias"),
        ('seed: 1\ndata: "\\U99999999"', r"c\.yaml:2: .*impossible escape"),
        ('data: "C:\\U0011ffff"', r"c\.yaml:1: .*impossible escape"),
        ("seed: " + "1:" * 200 + "1.5", r"c\.yaml:1: cannot read this value"),
        ("train: [", r"c\.yaml:1"),
        ("", r"c\.yaml:1"),
        ("train: {epochs: 0}", r"c\.yaml:1: train\.epochs must .* 1, not 0"),
        ("train: {rate: .nan}", r"train\.rate must .*, not nan"),
        ("input: {flip: true}", r"input\.flip must be a .*number"),
        ("train: {decay: linear}", r"train\.decay must be 'cosine' or be a .*list"),
        ("input: {long_side: 1000000}", "16384"),
        ("input: {square: true}", "multiple of 32"),
        ("yolo: {irm: true}", "for model yolo"),
        ("model: yolo\nyolo: {dim: true}", r"needs water\.train"),
        ("yolo: {anchors: [[1, 2]]}", r"yolo\.anchors .* 9 items"),
    ],
)
def test_bad_files(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "c.yaml")


def test_values_as_people_write_them(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "machine: {precision: 32}\nwater: {train: true, styles: photos}"
    )
    config = load_config(tmp_path / "c.yaml")
    assert (config.machine.precision, config.water.style_paths) == (32, ["photos"])


def test_a_misspelt_attribute_is_not_ignored():
    with pytest.raises(AttributeError):
        Config().train.epoch = 3


def test_the_manual_names_only_settings_that_exist():
    names = flatten(asdict(Config()))
    sections = "|".join({name.split(".")[0] for name in names if "." in name})
    text = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    named = set(re.findall(rf"(?:`|--)((?:{sections})\.[a-z_]+)", text))
    assert len(named) > 10
    assert {x for x in named if not x.endswith((".txt", ".json", ".png"))} <= names.keys()


def test_the_papers_airlight_from_plain_data(tmp_path):
    text = "augmentation: physaug\nphysaug: {where: device, settings: {airlight: {light: 1e-1}}}"
    (tmp_path / "c.yaml").write_text(text)
    config = load_config(tmp_path / "c.yaml")
    assert make_augmentation(config).on_device().settings.airlight == PRESETS["paper"].airlight
    config.physaug.settings = {"airlight": {"lihgt": 0.1}}
    with pytest.raises(InputError, match=r"physaug\.settings: .*lihgt"):
        make_augmentation(config)
