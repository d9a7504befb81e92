"""An evaluation's report as tables for a terminal and a spreadsheet, and as one figure."""

from collections.abc import Callable, Iterator
from functools import partial
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detectors.evaluation.metrics import METRICS, TITLES, class_table, metric_table
from detectors.evaluation.scope import Report, below, corruption_grid, mpc_title, water_title
from detectors.report.figures import draw_grid, new_figure
from detectors.report.tables import align, percent
from physaug_cuda.io import printable

BLUE, ORANGE, GREY = "#3b75af", "#e1812c", "#8c8c8c"
MOST_CLASSES = 80
Bar = tuple[str, float | None, str]  # label, value, colour


def heading(report: Report) -> str:
    images = report["conditions"]["clean"]["images"]
    return f"{report['checkpoint']} on {images} images of {report['split']}"


def format_report(report: Report) -> str:
    conditions, means, title = report["conditions"], report["means"], TITLES[report["metric"]]
    parts = [printable(f"{heading(report)} in {report['data']}"), class_table(conditions["clean"])]
    if domains := below(conditions, "domain"):
        parts.append(metric_table("Domain", [*domains.items(), ("mean", means["domain_mpc"])]))
    if water := below(conditions, "water"):
        rows = [(water_title(report, number), row) for number, row in water.items()]
        rows += [(label, means[name]) for name, label in _water_means(report)]
        parts.append(metric_table("Water", [("originals", conditions["clean"]), *rows]))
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


class Panel(NamedTuple):
    title: str
    rows: int
    draw: Callable[[Axes], None]


def plot_report(report: Report) -> Figure:
    panels = _panels(report)
    heights = [0.26 * panel.rows + 0.8 for panel in panels]
    figure = new_figure(8, sum(heights) + 0.5, f"{TITLES[report['metric']]}, {heading(report)}")
    spacing = {"height_ratios": [panel.rows for panel in panels], "hspace": 0.04}
    column = figure.subplots(len(panels), squeeze=False, gridspec_kw=spacing)
    if notes := " ".join(report_notes(report)):
        figure.supxlabel(fill(printable(notes), 110, max_lines=3), size=9, parse_math=False)
    for axes, panel in zip(column[:, 0], panels, strict=True):
        axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold")
        axes.tick_params(length=0, labelsize=9)
        axes.spines[:].set_visible(False)
        panel.draw(axes)
    return figure


def _panels(report: Report) -> list[Panel]:
    conditions, metric, summary = report["conditions"], report["metric"], report["summary"]
    clean = conditions["clean"]

    def bars(title: str, rows: list[Bar]) -> Panel:
        return Panel(title, len(rows), partial(_draw_bars, bars=rows))

    def mpcs(*names: str) -> str:
        lines = (f"{mpc_title(report, n)}: {percent(summary[n])}" for n in names if n in summary)
        return "\n".join(lines)

    classes: list[Bar] = [(name, row[metric], BLUE) for name, row in clean["per_class"].items()]
    title = "By class" if len(classes) <= MOST_CLASSES else f"The first {MOST_CLASSES} classes"
    sizes: list[Bar] = [(size, clean[f"ap_{size}"], BLUE) for size in ("small", "medium", "large")]
    panels = [
        bars(title, [("all classes", clean[metric], GREY), *classes[:MOST_CLASSES]]),
        bars("COCO AP by object size", sizes),
    ]
    rows: list[Bar]
    if domains := below(conditions, "domain"):
        rows = [(name, row[metric], ORANGE) for name, row in domains.items()]
        panels.append(bars(mpcs("domain_mpc"), [("clean", clean[metric], GREY), *rows]))
    if water := below(conditions, "water"):
        colours = dict.fromkeys(map(str, report["seen_water_types"]), BLUE)
        rows = [
            (water_title(report, k), v[metric], colours.get(k, ORANGE)) for k, v in water.items()
        ]
        panels.append(bars("By water type", [("originals", clean[metric], GREY), *rows]))
    severities, grid = corruption_grid(report)
    if grid:
        columns = [*(f"severity {x}" for x in severities), "mean"]
        draw = partial(draw_grid, shares=[*grid.values()], rows=grid, columns=columns)
        panels.append(Panel(mpcs("corruption_mpc", "tuning_mpc"), len(grid), draw))
    return panels


def _draw_bars(axes: Axes, bars: list[Bar]) -> None:
    labels, values, colours = zip(*bars, strict=True)
    drawn = axes.barh(
        range(len(bars)), [100 * (value or 0) for value in values], 0.7, color=colours
    )
    texts = ["no objects" if value is None else percent(value) for value in values]
    axes.bar_label(drawn, texts, padding=3, fontsize=9)
    names = [printable(label if len(label) <= 30 else f"{label[:29]}…") for label in labels]
    axes.set_yticks(range(len(bars)), names, parse_math=False)
    axes.set(xlim=(0, 107), ylim=(len(bars) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", color="0.9")
