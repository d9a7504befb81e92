import json

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr

from detectors.cli import main
from detectors.data import open_dataset
from detectors.models.build import new_detector
from detectors.models.checkpoints import Checkpoint, save_checkpoint
from detectors.study import style
from physaug_cuda.io import InputError
from tests.detectors.tiny import tiny

QUICK = ["--images", "1", "--backbone", "test_resnet", "--backbone-weights", "random"]


@pytest.fixture
def run_with(few_images, tmp_path):
    """An untrained detector's checkpoint. Without types it is a baseline."""

    def make(name, types=(), **water):
        water = {"train": bool(types), "types": list(types), **water}
        config = tiny("yolo", str(few_images), {f"water.{key}": x for key, x in water.items()})
        dataset = open_dataset(few_images)
        model = new_detector(config, dataset.classes, 5 + 20 * torch.rand(20, 2))
        save_checkpoint(
            tmp_path / name / "last.pt",
            Checkpoint(config, dataset.classes, [1, 2, 3], model.state_dict()),
        )
        return str(tmp_path / name)

    return make


def test_the_gram_matrix_by_hand():
    features = torch.tensor([[[[1.0, 2]], [[3, -1]]]])
    assert style.gram(features).tolist() == [[[2.5, 0.5], [0.5, 5]]]


def test_the_distance_by_hand():
    # The layers' losses are (4 + 0 + 0 + 16) / 4 / 4 and 9 / 4.
    first = torch.tensor([[[2.0, 1], [1, 5]], [[0, 1], [1, 1]]])
    second = torch.tensor([[[1.0]], [[4]]])
    assert style.style_distances([first, second]).tolist() == [[0, 1.75], [1.75, 0]]


def test_the_correlation_by_hand():
    assert style.negated_pearson([0, 1, 2], [3, 1, 2]) == pytest.approx(0.5)
    assert style.negated_pearson([0, 1, 2], [0.1, 0.1, 0.1]) is None


def test_the_command_measures_distances_without_runs(few_images, tmp_path, capsys):
    assert main(["styles", str(few_images), str(tmp_path), *QUICK]) == 0
    distances = np.array(json.loads((tmp_path / "styles.json").read_text())["distances"])
    assert np.array_equal(distances, distances.T)
    assert np.array_equal(distances == 0, np.eye(9))
    assert "100.0" in capsys.readouterr().out
    assert (tmp_path / "styles.png").read_bytes().startswith(b"\x89PNG")


def test_each_runs_gains_meet_its_own_types_distances(
    few_images, run_with, styles, tmp_path, monkeypatch, capsys
):
    def evaluate(predictor, **options):
        water = predictor.config.water
        assert (water.engine, water.styles) == ("colour", [str(styles)])  # the baseline's too
        gain = {k: 0.2 / (1 + abs(k - sum(water.types))) * water.train for k in range(1, 9)}
        scores = {f"water/{k}": {"ap50": k / 20 + gain[k]} for k in gain}
        return {"metric": "ap50", "conditions": scores}

    monkeypatch.setattr(style, "evaluate", evaluate)
    runs = [run_with(f"run{k}", [k], engine="colour", styles=[str(styles)]) for k in (7, 2)]
    arguments = [str(few_images), str(tmp_path), "--baseline", run_with("base"), "--runs", *runs]
    assert main(["styles", *arguments, *QUICK]) == 0
    report = json.loads((tmp_path / "styles.json").read_text())
    expected = 0.2 / np.array([[2, 1, 2, 3, 4, 5, 6], [7, 6, 5, 4, 3, 2, 1]])
    assert report["trained_types"] == [2, 7]
    np.testing.assert_allclose(report["gains"], expected)
    pairs = np.array([report["distances"][2][1:8] + report["distances"][7][1:8], expected.ravel()])
    assert report["correlation"] == pytest.approx(-pearsonr(*pairs).statistic)
    across = -pearsonr(*np.delete(pairs, [1, 13], axis=1)).statistic
    assert report["correlation_across_types"] == pytest.approx(across)
    assert f"({across:.3f} without" in capsys.readouterr().out


def test_runs_that_do_not_make_the_grid_are_refused(run_with):
    baseline, one = run_with("base"), run_with("one", [1])
    for arguments, message in [
        ((one, [one]), "baseline .* was trained on water"),
        ((baseline, [baseline]), "exactly one"),
        ((baseline, [run_with("two", [1, 2])]), "exactly one"),
        ((baseline, [one, one]), "both trained on type 1"),
        ((baseline, [one, run_with("other", [2], engine="optics")]), "differ"),
    ]:
        with pytest.raises(InputError, match=message):
            style.sort_runs(*arguments)
