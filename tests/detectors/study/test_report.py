import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from detectors import InputError
from detectors.cli import main
from detectors.study.comparison import compare
from detectors.study.plan import load_study
from detectors.study.plots import plot_corruptions, plot_seeds
from detectors.study.report import as_markdown, as_text
from detectors.study.results import FORMAT_VERSION, read_result, unpack
from tests.conftest import REPOSITORY
from tests.detectors.study.support import write_results, write_study

CLEAN = {"a-seed0": 0.1, "a-seed1": 0.3, "a-seed2": 0.5, "b-seed0": 0.09, "b-seed2": 0.55}


@pytest.fixture
def file(tmp_path):
    """Arm b has not finished seed 1, and arm c has finished none."""
    file = write_study(
        tmp_path,
        seeds=[0, 1, 2],
        arms={"a": None, "b": {"augmentation": "physaug"}, "c": {"augmentation": "cutout"}},
        test={"corruptions": "fog", "severities": [1, 3]},
        published={"b": {"clean": 60.2, "corruption/fog": 7}},
    )
    shares = {"clean": 1, "corruption/fog/1": 0.8, "corruption/fog/3": 0.2, "corruption_mpc": 0.5}
    shares |= {"domain/<b>|$x^$": 0.4, "domain_mpc": 0.4}
    scores = {cell: {x: share * y for x, share in shares.items()} for cell, y in CLEAN.items()}
    write_results(file, tmp_path, scores)
    return file


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_hand_worked_figures(file, tmp_path):
    """b's differences are -1 and +5, which is not the difference of the means: seed 1 is a's."""
    shown = lines(as_text(compare(load_study(file), tmp_path)))
    assert shown[0] == "s: AP50 of the last checkpoint, on 5 images of val"
    assert shown[4:6] == ["a 3 30.0 ± 20.0 - - -", "b 2 32.0 ± 32.5 +2.0 ± 4.2 1 of 2 60.2"]
    assert "mPC (1 × 2) seeds score difference ahead" in shown
    assert "fog 15.0 16.0 (7.0)" in shown
    assert shown[-1] == "4 of 9 cells are not finished: c-seed0, b-seed1, c-seed1, c-seed2."


def test_another_baseline(file, tmp_path):
    shown = lines(as_text(compare(replace(load_study(file), baseline="b"), tmp_path)))
    assert shown[4] == "a 3 30.0 ± 20.0 -2.0 ± 4.2 1 of 2 -"


def test_means_over_different_seen_types_are_not_subtracted(tmp_path):
    arms = {name: {"water.types": [k]} for name, k in (("a", 1), ("b", 1), ("c", 2))}
    file = write_study(tmp_path, arms=arms, settings={"water.train": True})
    write_results(file, tmp_path, {f"{x}-seed0": {"clean": 1, "water_seen": 0.5} for x in arms})
    rows = compare(load_study(file), tmp_path).rows["water_seen"]
    assert [row.difference.mean for row in rows.values()] == [None, 0, None]


def test_the_plots_show_the_figures(file, tmp_path):
    found = compare(load_study(file), tmp_path)
    clean, *_, gains, _, _ = plot_seeds(found).axes
    assert [x.get_xdata()[0] for x in clean.lines] == pytest.approx([10, 30, 50, 9, 55])
    assert [x.get_xdata()[0] for x in gains.lines] == pytest.approx([-1, 5, 0])  # and the axis
    (fog,) = plot_corruptions(found).axes
    assert fog.lines[0].get_xydata().ravel() == pytest.approx([0, 30, 1, 24, 3, 6])


def test_a_report_needs_only_the_results(file, tmp_path):
    script = (
        "import sys, detectors.cli as c; assert not c.main(); assert 'torch' not in sys.modules"
    )
    words = ["study", file, "--out", tmp_path, "--report-only"]
    subprocess.run([sys.executable, "-c", script, *words], cwd=REPOSITORY, check=True)
    assert {x.stem for x in tmp_path.glob("*.png")} == {"seeds", "corruptions", "domains"}
    assert r"| \<b\>\|\$x^\$ | 12.0 | 12.8 |" in lines((tmp_path / "study.md").read_text())
    row = list(csv.DictReader((tmp_path / "study.csv").read_text().splitlines()))[1]
    assert (row["measure"], row["arm"], row["pairs"], row["seed1"]) == ("clean", "b", "2", "")
    stored = json.loads((tmp_path / "study.json").read_text())["rows"]["clean"]["b"]["difference"]
    assert stored["mean"] == float(row["difference"]) == pytest.approx(0.02)


def test_results_of_other_settings_are_marked(file, tmp_path):
    study = load_study(file, {"train.epochs": 3, "data": "moved", "machine.workers": 7})
    text = as_markdown(compare(study, tmp_path))
    assert text.count("Not as in") == 1
    assert "train.epochs is 14, not 3, in all cells" in text


def test_a_misspelt_published_condition_is_not_dropped_in_silence(tmp_path):
    file = write_study(tmp_path, published={"plain": {"clean": 9, "domain/nihgt": 7}})
    write_results(file, tmp_path, {"plain-seed0": {"clean": 1, "domain/night": 0.5}})
    notes = compare(load_study(file), tmp_path).notes
    assert notes == ["Published, but not tested here: domain/nihgt."]


def test_results_on_other_images_are_not_compared(file, tmp_path):
    write_results(file, tmp_path, {"c-seed0": {"clean": 1}}, fingerprint="other")
    with pytest.raises(InputError, match=r"c-seed0\.json and .* cannot be compared"):
        compare(load_study(file), tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade"),
        ({"summary": {}}, "damaged"),
        ({"conditions": {"clean": "high"}}, "damaged"),
        ({"conditions": {"clean": float("nan")}}, "damaged"),
        ({"config": {"seed": "x"}}, "damaged"),
        ({"test": None}, "damaged"),
        ({"data": {"split": "val", "images": None}}, "damaged"),
    ],
)
def test_a_bad_result_is_named(change, message, file, tmp_path, capsys):
    path = tmp_path / "results/b-seed2.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert main(["study", file, "--out", str(tmp_path), "--report-only"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(path) in line
    assert message in line


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_result_of_each_format_reads(version):
    result = read_result(Path(__file__).parents[1] / f"formats/result-{version}.json")
    assert result.config.physaug.settings["airlight"] == {"light": 0.1}
    assert result.test.pairs()[0] == ("fog", 1)
    for text in result.resamples.get("clean", {}).values():
        expected = [*np.linspace(0, 1, 999), np.nan]
        np.testing.assert_allclose(unpack(text)[1:], expected, atol=1e-5)
    assert bool(result.resamples) == (version >= 3)
