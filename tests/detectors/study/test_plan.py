import pytest

from detectors import InputError
from detectors.cli.arguments import parse
from detectors.study.plan import load_study
from tests.conftest import REPOSITORY
from tests.detectors.study.support import write_study

HEAD = "config: quick-faster-rcnn\nseeds: [0, 1]\narms:\n  a:\n"


def test_the_nearer_setting_wins(tmp_path):
    arms = {"a": None, "b": {"train": {"epochs": 3, "batch": 3}}, "c": {"config": "quick-dg-yolo"}}
    file = write_study(tmp_path, settings={"train.epochs": 2, "train.batch": 2}, arms=arms)
    words = [
        "study",
        "--train.batch",
        "6",
        file,
        "--test.severities=[2]",
        "--test.corruptions",
        "fog",
    ]
    arguments = parse(words)[1]
    study = load_study(arguments.pop("file"), arguments)
    found = [(x.model, x.train.epochs, x.train.batch) for x in study.arms.values()]
    assert found == [("faster-rcnn", 2, 6), ("faster-rcnn", 3, 6), ("yolo", 2, 6)]
    assert (study.baseline, study.scope.pairs()) == ("a", [("fog", 2)])


def test_the_manuals_example(tmp_path):
    page = (REPOSITORY / "docs/studies.md").read_text(encoding="utf-8")
    (tmp_path / "s.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    study = load_study(tmp_path / "s.yaml")
    assert (len(study.cells()), len(study.scope.pairs())) == (9, 45)


def test_cells_go_seed_by_seed(tmp_path):
    study = load_study(write_study(tmp_path, seeds=[5, 1], arms={"b": None, "a": None}))
    assert [x.name for x in study.cells()] == ["b-seed5", "a-seed5", "b-seed1", "a-seed1"]
    assert [x.name for x in study.cells(["a"], [1])] == ["a-seed1"]
    for part, message in (({"arms": ["c"]}, "no arm c"), ({"seeds": [0]}, "no seed 0")):
        with pytest.raises(InputError, match=message):
            study.cells(**part)


def test_a_file_as_windows_saves_it_with_names_that_look_like_values(tmp_path):
    text = f"\ufeff{HEAD}\n  no: {{train.rate: 1e-3}}\n  0.50:\nbaseline: 0.50\n"
    (tmp_path / "s.YML").write_bytes(text.replace("\n", "\r\n").encode())
    study = load_study(tmp_path / "s.YML")
    assert (list(study.arms), study.baseline) == (["a", "no", "0.50"], "0.50")
    assert study.arms["no"].train.rate == 0.001


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("config: dwd\nseeds: [0]", ":1: arms "),
        ("config: dwdd\nseeds: [0]\narms: {a: }", ":1: no config dwdd"),
        ("config: dwd\nseeds: 3\narms: {a: }", ":2: seeds .*list"),
        ("config: dwd\nseeds: 0\narms: {a: }", ":2: seeds .*list"),
        ("config: dwd\nseeds: [1, 1]\narms: {a: }", ":2: a seed is given twice"),
        ("config: dwd\nseeds: [1]\narms: [a, b]", ":3: arms .*'a', 'b'"),
        (f"config: dwd\nseeds: {[*range(5001)]}\narms: {{a: , b: }}", ":3: .* limit of 10,000"),
        (HEAD + "tests: {}", ":5: there is no setting tests"),
        (HEAD + "  a:", ":5: arms.a is given twice"),
        (HEAD + "  A:", ":5: an arm's name"),
        (HEAD + "  ../b:", ":5: an arm's name"),
        (HEAD + "  b: physaug", ":5: arms.b .*physaug"),
        (HEAD + "  b:\n    train:\n      epoch: 1", r":7: .*Did you mean train\.epochs"),
        (HEAD + "  b: {train.epochs: 0}", r":5: train\.epochs must .* 1"),
        (HEAD + "  b: {train.holdout: 0.2}", r":5: its train\.holdout is not that of a"),
        (HEAD + "  b: {seed: 1}", ":5: .*`seeds`"),
        (HEAD + "  b: {physaug.p: 0.5}", r":5: physaug\.p does nothing without `augmentation"),
        (HEAD + "  b: {augmentation: cutout, physaug.p: 0.5}", r":5: physaug\.p does nothing"),
        (HEAD + "  b: {yolo: {width: 64}}", r":5: yolo\.width does nothing without `model"),
        (HEAD + "  b: {model: yolo, faster_rcnn.channels: 8}", ":5: faster_rcnn.* does nothing"),
        (HEAD + "  b: {config: }", ":5: no config"),
        (HEAD + "baseline: b", ":5: there is no arm b"),
        (HEAD + "baseline: [a]", ":5: baseline "),
        (HEAD + "test:\n  limit: few", ":6: .*limit"),
        (HEAD + "test: {corruptions: [fogg]}", ":5: there is no corruption 'fogg'"),
        (HEAD + "test: {severities: [3]}", ":5: severities need corruptions"),
        (HEAD + "test: {min_score: 0.01}", ":5: min_score must be from the run's own 0.05"),
        (HEAD + "published: {b: {clean: 1}}", ":5: there is no arm b"),
        (HEAD + "published: {a: {mpc: 1}}", ":5: there is no measure mpc"),
        (HEAD + "published: {a: {clean: high}}", ":5: published.a.clean .*number"),
        (HEAD + "settings: " + "[" * 5000, ":5: .*nests deeper"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named_with_its_line(text, message, tmp_path):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"s\.yaml{message}"):
        load_study(tmp_path / "s.yaml")
