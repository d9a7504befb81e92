"""A report as one figure, with a panel for each of its tables."""

from collections.abc import Callable
from functools import partial
from textwrap import fill
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detectors.evaluation.summary import Report, below, corruption_grid, mpc_title, water_title
from detectors.evaluation.tables import TITLES, heading, report_notes
from detectors.report.figures import draw_grid, new_figure
from detectors.report.tables import percent
from physaug_cuda.io import printable

BLUE, ORANGE, GREY = "#3b75af", "#e1812c", "#8c8c8c"
MOST_CLASSES = 80
Bar = tuple[str, float | None, str]  # label, value, colour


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
