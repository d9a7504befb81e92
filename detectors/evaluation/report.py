"""An evaluation's reports as tables for a terminal and a spreadsheet, a figure and a page."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detectors.evaluation.metrics import METRICS, TITLES, Scores, class_table, metric_table
from detectors.evaluation.scope import MEASURES, Report, below, extent, titles
from detectors.files.writing import write_csv, write_json
from detectors.report.estimates import Estimates, estimate_table
from detectors.report.figures import draw_grid, new_figure, save_figure
from detectors.report.page import Gallery, Page, write_page
from detectors.report.tables import align, percent
from physaug_cuda.io import printable

BLUE, ORANGE, GREY = "#3b75af", "#e1812c", "#8c8c8c"  # trained on, unseen, and for comparison
MOST_CLASSES = 80
Line = tuple[str, Scores, str]  # of a table or a bar chart: its label, scores and colour
_ESTIMATES = {
    "low": ("intervals", "low"),
    "high": ("intervals", "high"),
    "difference": ("differences", "value"),
    "difference_low": ("differences", "low"),
    "difference_high": ("differences", "high"),
}


def heading(report: Report) -> str:
    return f"{_name(report)} on {_images(report, 'clean')}"


def _name(report: Report) -> str:
    return report.get("model") or report["checkpoint"]  # 0.1.0's reports name no model


def _tested(report: Report) -> str:
    return report["data"] if report.get("only_split") else f"{report['split']} in {report['data']}"


def write_reports(reports: Sequence[Report], galleries: Mapping[str, Gallery]) -> None:
    for report in reports:
        files = {suffix: Path(path) for suffix, path in report["files"].items()}
        write_json(files["json"], report)
        write_csv(files["csv"], csv_rows(report))
        save_figure(plot_report(report), files["png"])
    first, rows = reports[0], titles(reports[0]["intervals"])
    compared = f", and below them the differences to {first['model']}" * (len(reports) > 1)
    page = Page(
        title=", ".join(map(_name, reports)),
        method=f"{TITLES[first['metric']]} in percent{compared}. The data is {_tested(first)}.",
        titles=rows
        | {
            x: f"{rows[x]} ({_images(first, x)})"
            for x in rows
            if x.startswith(("clean", "by/", "domain/"))
        },
        details=[x for x in rows if x.startswith("corruption/")],
        scores=_by_model(reports, "intervals"),
        differences=_by_model(reports, "differences"),
        notes=first["notes"],
        problems=first["problems"],
        plots={x["model"]: Path(x["files"]["png"]) for x in reports},
        galleries=galleries,
    )
    write_page(files["html"], page)


def _images(report: Report, condition: str) -> str:
    count = report["conditions"][condition]["images"]
    return f"{count:,} image{'s' * (count > 1)}"


def _by_model(reports: Sequence[Report], key: str) -> dict[str, Estimates]:
    return {_name(report): report.get(key, {}) for report in reports}


def format_report(*reports: Report) -> str:
    first, parts = reports[0], [part for report in reports for part in _tables(report)]
    rows = [x for x in titles(first.get("intervals", ())).items() if "corruption/" not in x[0]]
    if rows:
        tables = (_by_model(reports, key) for key in ("intervals", "differences"))
        parts.append(align(estimate_table(TITLES[first["metric"]], rows, *tables)))
    files = [f"Wrote {x['files']['json']}, and .csv and .png beside it." for x in reports]
    files += [f"The slow corruptions are cached in {first['cache']}"] if first["cache"] else []
    files += [f"Open {y} in a browser." for x, y in first["files"].items() if x == "html"]
    return "\n\n".join([*parts, *map(printable, _notes(first)), "\n".join(map(printable, files))])


def _tables(report: Report) -> Iterator[str]:
    title = TITLES[report["metric"]]
    yield printable(f"{heading(report)} of {_tested(report)}")
    yield class_table(report["conditions"]["clean"])
    yield from (metric_table(kind, (x[:2] for x in lines)) for kind, lines in _groups(report))
    severities, grid = _corruption_grid(report)
    if grid:
        body = ([name, *map(percent, values)] for name, values in grid.items())
        yield align([[f"{title} by severity", *severities, "mean"], *body])
    if len(report["summary"]) > 1:
        summary = ([_title(report, name), percent(x)] for name, x in report["summary"].items())
        yield align([["Summary", title], *summary])


def csv_rows(report: Report) -> Iterator[list[Any]]:
    """A row for each condition and class. The class is empty in the rows for all classes."""
    yield ["condition", "class", *METRICS, *_ESTIMATES]
    for condition, scores in (report["conditions"] | report["means"]).items():
        for name, row in [("", scores), *scores.get("per_class", {}).items()]:
            own = (
                report[x].get(condition, {}).get(name, {}).get(y) for x, y in _ESTIMATES.values()
            )
            yield [condition, name, *(row[metric] for metric in METRICS), *own]


def plot_report(report: Report) -> Figure:
    metric, clean = report["metric"], report["conditions"]["clean"]
    classes = [(name, row, BLUE) for name, row in clean["per_class"].items()]
    by_class = f"The first {MOST_CLASSES} classes" if classes[MOST_CLASSES:] else "By class"
    sizes = [(x, {metric: clean[f"ap_{x}"]}, BLUE) for x in ("small", "medium", "large")]
    charts = {by_class: [("all classes", clean, GREY), *classes[:MOST_CLASSES]]}
    charts["COCO AP by object size"] = sizes
    charts |= {f"By {kind.lower()}": lines for kind, lines in _groups(report)}
    severities, grid = _corruption_grid(report)

    rows = [len(x) for x in (*charts.values(), grid) if x]
    height = 0.26 * sum(rows) + 0.8 * len(rows) + 0.5
    figure = new_figure(8, height, f"{TITLES[metric]}, {heading(report)}")
    column = figure.subplots(len(rows), height_ratios=rows, gridspec_kw={"hspace": 0.04})
    for axes, lines in zip(column, charts.values(), strict=False):
        _draw_bars(axes, lines, metric)
    if grid:
        columns = [*(f"severity {x}" for x in severities), "mean"]
        draw_grid(column[-1], [*grid.values()], grid, columns)
    mpcs = [x for x in ("corruption_mpc", "tuning_mpc") if x in report["summary"]]
    caption = "\n".join(f"{_title(report, x)}: {percent(report['summary'][x])}" for x in mpcs)
    for axes, title in zip(column, [*charts, caption], strict=False):
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.tick_params(length=0, labelsize=9)
        axes.spines[:].set_visible(False)
    if notes := " ".join(_notes(report)):
        figure.supxlabel(fill(printable(notes), 110, max_lines=3), size=9, parse_math=False)
    return figure


def _groups(report: Report) -> Iterator[tuple[str, list[Line]]]:
    """Attributes, domains and water types, each between the clean images and their means."""
    conditions, means, seen = report["conditions"], report["means"], report["seen_water_types"]
    if lines := [(name, row, BLUE) for name, row in below(conditions, "by").items()]:
        yield "Attribute", [("all", conditions["clean"], GREY), *lines]
    if lines := [(name, row, ORANGE) for name, row in below(conditions, "domain").items()]:
        mean = ("mean", means["domain_mpc"], GREY)
        yield "Domain", [("clean", conditions["clean"], GREY), *lines, mean]
    if lines := [
        (f"type {k}", row, BLUE) if int(k) in seen else (f"type {k} (unseen)", row, ORANGE)
        for k, row in below(conditions, "water").items()
    ]:
        averaged = ["water_seen"] + ["water_1_to_7"] * (seen != list(range(1, 8)))
        lines += [(f"mean of {MEASURES[x]}", means[x], GREY) for x in averaged if x in means]
        yield "Water", [("originals", conditions["clean"], GREY), *lines]


def _corruption_grid(report: Report) -> tuple[list[str], dict[str, list[float | None]]]:
    """The severities, and for each corruption the headline metric at each and then their mean."""
    severities, grid = [], {}
    for name, mean in below(report["means"], "corruption").items():
        rows = below(report["conditions"], f"corruption/{name}")
        severities = list(rows)
        grid[name] = [row[report["metric"]] for row in (*rows.values(), mean)]
    return severities, grid


def _title(report: Report, name: str) -> str:
    if name.startswith("relative_"):
        return "  relative to clean, in %"
    if not (counts := extent(name, report["conditions"])):
        return MEASURES[name]
    is_subset = name == "corruption_mpc" and not report["standard_mpc"]
    warning = " (a subset, not the standard 15 × 5)" if is_subset else ""
    return f"{MEASURES[name]} over {counts} corruptions{warning}"


def _notes(report: Report) -> list[str]:
    return report["notes"] + [f"In the data: {x}" for x in report.get("problems", [])]


def _draw_bars(axes: Axes, lines: list[Line], metric: str) -> None:
    labels, rows, colours = zip(*lines, strict=True)
    places, values = range(len(lines)), [row[metric] for row in rows]
    drawn = axes.barh(places, [100 * (value or 0) for value in values], 0.7, color=colours)
    texts = ["no score" if value is None else percent(value) for value in values]
    axes.bar_label(drawn, texts, padding=3, fontsize=9)
    names = [printable(label if len(label) <= 30 else f"{label[:29]}…") for label in labels]
    axes.set_yticks(places, names, parse_math=False)
    axes.set(xlim=(0, 107), ylim=(len(lines) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", color="0.9")
