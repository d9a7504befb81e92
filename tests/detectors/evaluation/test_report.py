import io

import pytest

from detectors.evaluation.metrics import METRICS
from detectors.evaluation.report import format_report, plot_report
from detectors.evaluation.scope import COMMON, SEVERITIES, TUNING, select, summarise
from detectors.report.tables import align


def make_report(values, classes=("cat",)):
    conditions = {}
    for name, value in values.items():
        row = dict.fromkeys(METRICS, value)
        conditions[name] = {"images": 3, **row, "per_class": dict.fromkeys(classes, row)}
    return {
        **{"checkpoint": "last.pt", "data": "data", "split": "val", "metric": "ap"},
        **{"seen_water_types": [1], "notes": [], "conditions": conditions},
        **{"files": {"json": "report.json"}, "cache": None},
        **summarise(conditions, "ap", [1]),
    }


def corrupted(names, severities, value):
    return {f"corruption/{name}/{s}": value(name, s) for name, s in select(names, severities)}


def test_mpc_is_over_the_fifteen_and_not_the_tuning_corruptions():
    values = corrupted(COMMON, SEVERITIES, lambda name, s: (6 - s) / 10 if name != "fog" else 0)
    values |= corrupted(TUNING, SEVERITIES, lambda name, s: 0.7)
    report = make_report({"clean": 0.8, **values})
    expected = {"corruption_mpc": 0.28, "relative_corruption_mpc": 0.35}
    expected |= {"clean": 0.8, "tuning_mpc": 0.7, "relative_tuning_mpc": 0.875}
    assert report["summary"] == pytest.approx(expected)
    assert report["standard_mpc"]
    assert "subset" not in format_report(report)


@pytest.mark.parametrize(("names", "severities"), [("all", [1, 3, 5]), (COMMON[1:], SEVERITIES)])
def test_a_subset_says_so(names, severities):
    report = make_report({"clean": 0.8, **corrupted(names, severities, lambda name, s: 0.5)})
    assert not report["standard_mpc"]
    assert "not the standard 15 × 5" in format_report(report)


def test_columns_line_up_under_wide_and_unprintable_names():
    lines = align([["Class", "AP"], ["海胆", "5.0"], ["a\nb", "100.0"]]).splitlines()
    assert [len(line) + 2 * line.count("海") for line in lines] == [len(lines[0])] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [None, 0.0, 0.5])
def test_every_table_is_printed_and_drawn_whatever_the_scores(value):
    names = ["clean", "domain/night", "water/1", "water/8", "corruption/fog/1"]
    report = make_report(dict.fromkeys(names, value), classes=["$\\nonsense$", "long" * 50])
    assert report["summary"]["relative_domain_mpc"] == (1 if value else None)
    assert "type 8 (unseen)" in format_report(report)
    figure = plot_report(report)
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == 5
