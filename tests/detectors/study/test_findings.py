"""The published results still open, belong to the shipped studies, and are what the manual says."""

import re
from dataclasses import replace

import pytest

from detectors.study.comparison import compare
from detectors.study.plan import load_study
from tests.conftest import REPOSITORY

PAGE = (REPOSITORY / "docs" / "findings.md").read_text(encoding="utf-8").replace("−", "-")
SECTIONS = dict(re.findall(r"^### .*?\(`(\S+)`\)\n(.*?)(?=^#)", PAGE, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize(
    "folder", sorted((REPOSITORY / "findings").iterdir()), ids=lambda x: x.name
)
def test_the_tables_are_those_of_the_results(folder):
    study, shown = load_study(folder.name), set()
    for table in re.findall(r"(?:^\| `.*\n)+", SECTIONS[folder.name], re.MULTILINE):
        rows = dict(re.findall(r"^\| `(\S+)` (.*)", table, re.MULTILINE))
        found = compare(replace(study, baseline=next(iter(rows))), folder)
        assert found.notes == []
        for arm, text in rows.items():
            expected = []
            for row in (found.rows[measure][arm] for measure in found.measures):
                expected.append(f"{100 * row.score.mean:.1f} ± {100 * row.score.sd:.1f}")
                if arm != found.baseline:
                    change = row.difference
                    expected.append(f"{100 * change.mean:+.1f} ± {100 * change.sd:.1f}")
            assert re.findall(r"\S+ ± \S+", text) == expected
        shown |= rows.keys()
    assert shown == set(study.arms)
