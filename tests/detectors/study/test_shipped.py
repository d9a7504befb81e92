"""Every shipped study, with all of its arms, at toy size."""

import pytest

from detectors.config.loading import as_plain, config_from, flatten, idle_settings
from detectors.study.comparison import compare
from detectors.study.plan import SHIPPED, load_study
from detectors.study.runner import run_study
from tests.detectors.study.support import SHRUNK
from tests.detectors.test_protocols import write_dwd


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.slow
def test_it_runs(name, few_images, tmp_path):
    full = load_study(name)
    data = write_dwd(tmp_path / "dwd") if name == "dwd" else few_images
    fewer = {"corruptions": ["contrast", "saturate"], "severities": [3]}
    tests = {"limit": 1} | (fewer if full.scope.pairs() else {})
    split = {"eval.split": "val", "test.domain": ["train"]} if name == "weather" else {}
    arms = [config_from(flatten(as_plain(x)) | SHRUNK) for x in full.arms.values()]
    smaller = {
        x: y for x, y in SHRUNK.items() if any(not idle_settings(z, [{x: y}], 0) for z in arms)
    }
    study = load_study(name, smaller | {"data": data, "test": tests} | split)
    assert run_study(study, tmp_path / "out", seeds=study.seeds[:1]) == []

    found = compare(study, tmp_path / "out")
    assert found.arms == list(full.arms)
    assert len(found.measures) > 1
    assert list(found.rows[found.measures[-1]]) == found.arms
    for arm, figures in full.published.items():
        assert {x: 100 * found.rows[x][arm].published for x in figures} == pytest.approx(figures)


@pytest.mark.parametrize("name", SHIPPED)
def test_no_two_arms_are_the_same(name):
    arms = load_study(name).arms
    assert len(set(map(repr, arms.values()))) == len(arms) > 1
