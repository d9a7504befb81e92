"""The published results still open, belong to the shipped studies, and are what the manual says."""

import pytest

from detectors.study.comparison import compare
from detectors.study.plan import load_study
from tests.conftest import REPOSITORY


@pytest.mark.parametrize(
    "folder", sorted((REPOSITORY / "findings").iterdir()), ids=lambda x: x.name
)
def test_the_manual_gives_the_scores_of_the_results(folder):
    page = (REPOSITORY / "docs" / "findings.md").read_text(encoding="utf-8")
    study = load_study(folder.name)
    found = compare(study, folder)
    assert found.notes == []
    for score in (found.rows[name][arm].score for name in found.measures for arm in study.arms):
        assert f"{100 * score.mean:.1f} ± {100 * score.sd:.1f}" in page
