"""Scores and reports as tables: aligned for a terminal, and long for a spreadsheet."""

from collections.abc import Iterable, Iterator
from typing import Any

from detectors.evaluation.metrics import METRICS, Scores
from detectors.evaluation.summary import Report, below, corruption_grid, mpc_title, water_title
from detectors.report.tables import align, percent
from physaug_cuda.io import printable

TITLES = {
    "ap": "AP",
    "ap50": "AP50",
    "ap75": "AP75",
    "ap_small": "AP small",
    "ap_medium": "AP medium",
    "ap_large": "AP large",
    "voc07_ap50": "VOC07 AP50",
    "voc_ap50": "VOC AP50",
}


def _metric_table(title: str, rows: Iterable[tuple[str, Scores]]) -> str:
    body = ([name, *(percent(row[metric]) for metric in TITLES)] for name, row in rows)
    return align([[title, *TITLES.values()], *body])


def class_table(scores: Scores) -> str:
    return _metric_table("Class", [*scores["per_class"].items(), ("all classes", scores)])


def heading(report: Report) -> str:
    images = report["conditions"]["clean"]["images"]
    return f"{report['checkpoint']} on {images} images of {report['split']}"


def format_report(report: Report) -> str:
    conditions, means, title = report["conditions"], report["means"], TITLES[report["metric"]]
    parts = [printable(f"{heading(report)} in {report['data']}"), class_table(conditions["clean"])]
    if domains := below(conditions, "domain"):
        parts.append(_metric_table("Domain", [*domains.items(), ("mean", means["domain_mpc"])]))
    if water := below(conditions, "water"):
        rows = [(water_title(report, number), row) for number, row in water.items()]
        rows += [(label, means[name]) for name, label in _water_means(report)]
        parts.append(_metric_table("Water", [("originals", conditions["clean"]), *rows]))
    severities, grid = corruption_grid(report)
    if grid:
        body = ([name, *map(percent, values)] for name, values in grid.items())
        parts.append(align([[f"{title} by severity", *severities, "mean"], *body]))
    parts.append(align([["Summary", title], *_summary_rows(report)]))
    files = [f"Wrote {report['files']['json']}, and .csv and .png beside it."]
    files += [f"The slow corruptions are cached in {report['cache']}"] if report["cache"] else []
    return "\n\n".join([*parts, *map(printable, report_notes(report) + files)])


def report_notes(report: Report) -> list[str]:
    return report["notes"] + [f"In the data: {x}" for x in report.get("problems", [])]


def _water_means(report: Report) -> list[tuple[str, str]]:
    means = {"water_seen": "mean of seen types"}
    if report["seen_water_types"] != list(range(1, 8)):
        means["water_1_to_7"] = "mean of types 1 to 7"
    return [(name, label) for name, label in means.items() if name in report["means"]]


def _summary_rows(report: Report) -> Iterator[list[str]]:
    summary = report["summary"]
    yield ["clean", percent(summary["clean"])]
    for name, label in [*_water_means(report), ("water_8", water_title(report, "8"))]:
        if name in summary:
            yield [f"water, {label}", percent(summary[name])]
    for name in summary:
        if f"relative_{name}" in summary:
            yield [mpc_title(report, name), percent(summary[name])]
            yield ["  relative to clean, in %", percent(summary[f"relative_{name}"])]


def csv_rows(report: Report) -> Iterator[list[Any]]:
    """A row for each condition and class. The class is empty in the rows for all classes."""
    yield ["condition", "class", *METRICS]
    for condition, scores in (report["conditions"] | report["means"]).items():
        for name, row in [("", scores), *scores.get("per_class", {}).items()]:
            yield [condition, name, *(row[metric] for metric in METRICS)]
