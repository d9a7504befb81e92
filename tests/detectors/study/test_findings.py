"""The published results still open, belong to the shipped studies, and are what the manual says."""

import csv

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
    assert [x for x in found.notes if "has no boxes of" not in x] == []
    for score in (found.rows[name][arm].score for name in found.measures for arm in study.arms):
        assert f"{100 * score.mean:.1f} ± {100 * score.sd:.1f}" in page
    for score in (row.score for own in found.per_class.values() for row in own["car"].values()):
        assert f"{100 * score.mean:.1f} ± {100 * score.sd:.1f}" in page


def test_the_manual_gives_detrs_scores():
    page = (REPOSITORY / "docs" / "findings.md").read_text(encoding="utf-8")
    rows = csv.DictReader((REPOSITORY / "findings/weather/detr.csv").read_text().splitlines())
    shown = [x for x in rows if x["class"] in ("", "car")]
    assert len(shown) == 9
    for row in shown:
        figures = (100 * float(row[x]) for x in ("ap50", "low", "high"))
        assert "{:.1f} ({:.1f} to {:.1f})".format(*figures) in page
